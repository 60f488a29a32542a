/** Where edits fall in a text, and whether it still reads as it did when it ran. */

import type { Edit, Location } from "../trace/records";

/** A record writes the home folder as "~" and a credential as "***". The source has them in full. */
const HIDDEN = /~(?=[/\\"'])|\*\*\*/g;
const HOME_IN_FULL = `(~|(?:/|\\w:)[^"'\\n]*?)`;
const CREDENTIAL_IN_FULL = `([^"'\\n]+?)`;
/** Each one multiplies the ways in which a line can match. */
const MOST_HIDDEN = 3;

export interface Replacement {
  start: number;
  end: number;
  text: string;
}

export function sourceKey({ file, cell, cell_id }: Location): string {
  return cell === null ? file : (cell_id ?? `In[${cell}]`);
}

/** The edits, at the lines that they have once the `applied` ones are made. */
export function after(applied: Edit[], edits: Edit[]): Edit[] {
  return edits.map((edit) => {
    const { location } = edit;
    const above = applied.filter(
      (other) => sourceKey(other.location) === sourceKey(location) && other.location.line < location.line,
    );
    const line = above.reduce((sum, other) => sum + growth(other), location.line);
    return { ...edit, location: { ...location, line } };
  });
}

/** The edits that take these back. */
export function reversed(edits: Edit[]): Edit[] {
  return after(edits, edits).map((edit) => ({ ...edit, old: edit.new, new: edit.old }));
}

/** What to replace, last first. It is empty if the edits are made already, and null if the text differs. */
export function replacements(source: string, edits: Edit[]): Replacement[] | null {
  const [forward, backward] = [edits, reversed(edits)].map((each) => locateAll(source, each));
  // The lines that an insertion stands next to still match after it is made.
  if (backward && (!forward || edits.some((edit) => growth(edit) > 0))) return [];
  return forward ?? null;
}

function growth(edit: Edit): number {
  return edit.new.split("\n").length - edit.old.split("\n").length;
}

function locateAll(source: string, edits: Edit[]): Replacement[] | null {
  // IPython drops a cell's leading blank lines before it numbers the rest.
  const blank =
    edits[0]?.location.cell === null ? 0 : (source.match(/^\s*\n/)?.[0].split("\n").length ?? 1) - 1;
  for (const skipped of new Set([blank, 0])) {
    const found = edits.flatMap((edit) => locate(source, edit, edit.location.line + skipped) ?? []);
    found.sort((a, b) => b.start - a.start);
    const apart = found.every((each, index) => each.end < (found[index - 1]?.start ?? Infinity));
    if (found.length === edits.length && apart) return found;
  }
  return null;
}

/** Only the recorded line counts. The same text on another line may be another statement. */
function locate(source: string, edit: Edit, line: number): Replacement | null {
  const lines = source.split("\n");
  if (line < 1 || line > lines.length) return null;
  const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
  const present = lines.slice(line - 1, line - 1 + edit.old.split("\n").length).join("\n");
  const end = start + present.length;
  if (present === edit.old) return { start, end, text: edit.new };
  const hidden = edit.old.match(HIDDEN) ?? [];
  // What is hidden goes back by its place, so the edit must keep all of it, in order.
  if (hidden.length > MOST_HIDDEN || hidden.join() !== (edit.new.match(HIDDEN) ?? []).join()) return null;
  const pattern = edit.old.split(HIDDEN).map((part, at) => {
    const after = hidden[at] === "~" ? HOME_IN_FULL : hidden[at] ? CREDENTIAL_IN_FULL : "";
    return part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after;
  });
  const inFull = present.match(`^${pattern.join("")}$`)?.slice(1);
  return inFull ? { start, end, text: edit.new.replace(HIDDEN, () => inFull.shift() as string) } : null;
}
