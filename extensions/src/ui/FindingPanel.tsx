import { Fragment } from "preact";
import { quotes } from "../fixes/diffs";
import { toldBy } from "../graph/story";
import type { Session } from "../session";
import type { Finding, Operand } from "../trace/records";
import { counted, locationText, metaText } from "../trace/words";
import { CopyMarkdown } from "./CopyMarkdown";
import { Fix } from "./Fix";
import { PROPERTIES } from "./keys";
import { MetaCells } from "./MetaCells";
import { NodeLink } from "./NodeLink";
import { Source } from "./Source";
import { Suspects } from "./Suspects";
import { useWidth } from "./use-width";

// In pixels, as panel.css sets them.
const LETTER = 7.25;
const CELL_PADDING = 10;
const SIZE_CELL = 42;

export function FindingPanel({ session, finding }: { session: Session; finding: Finding }) {
  const remarks = [
    finding.severity === "warning" && "warning",
    finding.count > 1 && counted(finding.count, "time"),
    finding.rehearsal && "CUDA rehearsal",
    finding.rank !== null && `rank ${finding.rank}`,
  ].filter(Boolean);
  const Answer = finding.suspects.length ? Suspects : Origin;
  return (
    <>
      <Source location={finding.location} class="headline">
        <b>
          <Dotted text={finding.title} />
        </b>
        {remarks.map((remark) => (
          <span key={remark} class="remark">
            {remark}
          </span>
        ))}
      </Source>
      <Operands key={finding.operands} session={session} finding={finding} />
      <Answer key={finding} session={session} finding={finding} />
      {finding.notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      {finding.others.map((clue) => (
        <Source key={clue} location={clue.location}>
          <NodeLink session={session} node={clue.node}>
            {clue.text}
          </NodeLink>
        </Source>
      ))}
      <p class="dim closing">
        {finding.code && <code>[{finding.code}]</code>}
        <CopyMarkdown key={finding} finding={finding} versions={session.trace.versions} />
      </p>
    </>
  );
}

function Origin({ session, finding }: { session: Session; finding: Finding }) {
  const isQuoted =
    quotes(finding.edits[0], finding.origin) ||
    locationText(finding.origin) === locationText(finding.location);
  return (
    <>
      {(finding.cause || finding.origin) && (
        <Source location={finding.origin} class="cause" brief={isQuoted}>
          {finding.origin && <span class="tag origin">origin</span>} <b>{finding.cause}</b>
        </Source>
      )}
      <Fix trace={session.trace} finding={finding} />
    </>
  );
}

function Operands({ session, finding }: { session: Session; finding: Finding }) {
  const { operands } = finding;
  const [holder, room] = useWidth();
  if (!operands.length) return null;
  const odd = PROPERTIES.filter((each) => each === toldBy(session.trace, finding).property);
  const lined = odd.includes("shape") && operands.every(({ meta }) => meta.shape?.length);
  const starts = startColumns(operands);
  const columns = Math.max(
    ...operands.map(({ meta }, row) => (starts[row] ?? 0) + (meta.shape?.length ?? 0)),
  );
  const widest = (texts: string[]) => Math.max(...texts.map((text) => text.length)) * LETTER + CELL_PADDING;
  const cells = lined
    ? columns * SIZE_CELL + widest(operands.map(({ meta }) => meta.axes?.join("=") ?? "")) - CELL_PADDING
    : widest(operands.map(({ meta }) => metaText(meta))) + 2 * CELL_PADDING;
  // A name gets a line of its own before it would be broken or would push its row out of sight.
  const isTall = widest(operands.map(({ name }) => name)) + cells + widest(["◂ odd"]) > room;
  const name = (operand: Operand, span?: number) => (
    <th scope="row" colSpan={span}>
      <NodeLink session={session} node={operand.node}>
        <Dotted text={operand.name} />
      </NodeLink>
      {span && operand.odd && <b> ◂&nbsp;odd</b>}
    </th>
  );
  return (
    <div class="scroll" ref={holder}>
      <table class={lined ? "operands dimensions" : "operands"}>
        <tbody>
          {operands.map((operand, row) => (
            <Fragment key={operand}>
              {isTall && <tr class={operand.odd ? "odd" : ""}>{name(operand, Math.max(columns, 3) + 2)}</tr>}
              <tr class={operand.odd ? "odd" : ""}>
                {isTall ? <td /> : name(operand)}
                {lined ? (
                  <Dimensions operand={operand} start={starts[row] ?? 0} columns={columns} />
                ) : (
                  <MetaCells meta={operand.meta} marked={operand.odd ? odd : []} />
                )}
                <td class="verdict">{operand.odd && !isTall && "◂ odd"}</td>
              </tr>
            </Fragment>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A long module path breaks before a dot, and not inside a word. */
function Dotted({ text }: { text: string }) {
  return <>{text.split(/(?=\.[a-z_])/i).flatMap((part, at) => (at ? [<wbr key={at} />, part] : part))}</>;
}

function Dimensions({ operand, start, columns }: { operand: Operand; start: number; columns: number }) {
  const shape = operand.meta.shape ?? [];
  return (
    <>
      {Array.from({ length: columns }, (_, column) => column - start).map((dimension) =>
        dimension in shape ? (
          <td
            key={dimension}
            class={dimension === clashOf(operand) ? "size clash" : "size"}
            title={`dimension ${dimension}`}
          >
            {operand.meta.axes?.[dimension] && `${operand.meta.axes[dimension]}=`}
            {shape[dimension] ?? "?"}
          </td>
        ) : (
          <td key={dimension} />
        ),
      )}
    </>
  );
}

/** Clashing dimensions share a column, or else first axes of one name do, or else the last, as in broadcasting. */
function startColumns(operands: Operand[]): number[] {
  const startAlike = operands.every(
    ({ meta }) => meta.axes?.[0] && meta.axes[0] === operands[0]?.meta.axes?.[0],
  );
  const pivots = operands.map(
    (operand) => clashOf(operand) ?? (startAlike ? 0 : (operand.meta.shape?.length ?? 0) - 1),
  );
  return pivots.map((pivot) => Math.max(...pivots) - pivot);
}

function clashOf({ dimension, meta }: Operand): number | null {
  const rank = meta.shape?.length ?? 0;
  return dimension === null || dimension >= rank || dimension < -rank ? null : (dimension + rank) % rank;
}
