/** Records as the text that a person reads. */

import type { Argument, Location, Meta, Op, Property, Shape, Site } from "./records";

const MOST_ARGUMENTS = 8;

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function shapeText(shape: Shape, axes: string[] = []): string {
  if (shape === null) return "(unknown)";
  const sizes = shape.map((size, n) => `${axes[n] ? `${axes[n]}=` : ""}${size ?? "?"}`).join(", ");
  return shape.length === 1 ? `(${sizes},)` : `(${sizes})`;
}

export function propertyText(meta: Meta, property: Property): string {
  return property === "shape" ? shapeText(meta.shape) : meta[property];
}

/** For the reader, with the names of the axes. Shapes are compared without those. */
export function namedText(meta: Meta, property: Property): string {
  return property === "shape" ? shapeText(meta.shape, meta.axes) : meta[property];
}

export function metaText(meta: Meta): string {
  return `${meta.dtype} ${meta.device} ${shapeText(meta.shape, meta.axes)}`;
}

/** Every package has an `__init__.py`, so that one goes with its folder. */
export function fileName(path: string): string {
  const parts = path.split(/[/\\]/);
  return parts.slice(/^__\w+__\.py$/.test(parts.at(-1) ?? "") ? -2 : -1).join("/");
}

/** Spells out the characters that would hide or reorder the code around them. */
export function printable(text: string): string {
  return text.replace(
    /(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
  );
}

export function locationText(location: Location | null): string {
  if (!location) return "";
  const place = location.cell === null ? fileName(location.file) : `In[${location.cell}]`;
  return `${place}:${location.line}`;
}

/** The running module, from the outermost one down: `["model", "layers", "0"]`. */
export function modulePath(site: Site): string[] {
  return [site.model, ...site.module.split(".")].filter(Boolean);
}

/** The running module with its model: `model.layers[0]`. */
export function moduleName(site: Site): string {
  return subscripted(modulePath(site).join("."));
}

function subscripted(path: string): string {
  return path.replace(/\.(\d+)(?=\.|$)/g, "[$1]");
}

export function opName(op: Op): string {
  if (op.role === "gap") return counted(op.skipped, "older step");
  if (op.role === "preexisting") return "made earlier";
  // A check that raised ran no operator, so it goes by the call that it guards.
  if (op.name === "check" && op.site.via[0]) return op.site.via[0].replace(/\.forward$/, "");
  return op.role === "opaque" ? `${op.name} (opaque)` : op.name + op.key;
}

/** The variable that takes an operation's result, where its own line says so. */
export function ownTarget({ site, role, outputs }: Op): string {
  return role === "operator" && !site.via.length && outputs.length ? site.target : "";
}

/** A module as its model's code names it: `layers[2].linear1`, or `model[0]`. */
export function callName({ model }: Site, path: string): string {
  const name = !path || /^\d/.test(path) ? [model, path].filter(Boolean).join(".") : path;
  return subscripted(name);
}

export function statementText({ source, continued }: Location): string {
  return (
    /[([{]$/.test(source) || /^[)\]}]/.test(continued) ? source + continued : `${source} ${continued}`
  ).trim();
}

export function callText(op: Op): string {
  const keywords = op.kwargs.map(([name, value]) => `${name}=${argumentText(value)}`);
  return `${op.name}(${listText([...op.args.map(argumentText), ...keywords])})`;
}

function argumentText(argument: Argument): string {
  if (argument === null) return "None";
  if (typeof argument === "boolean") return argument ? "True" : "False";
  if (typeof argument !== "object") return JSON.stringify(argument);
  if (Array.isArray(argument)) return `[${listText(argument.map(argumentText))}]`;
  if ("tensor" in argument) return argument.tensor.node;
  if ("slice" in argument) return argument.slice.join(":").replace(/:$/, "");
  const { type, text, shape } = argument.foreign;
  if (type === "dtype" || type === "device") return text;
  return type === "ellipsis"
    ? "..."
    : `<${[type, text, shape && shapeText(shape)].filter(Boolean).join(" ")}>`;
}

function listText(items: string[]): string {
  const rest = items.length - MOST_ARGUMENTS;
  return (rest > 1 ? [...items.slice(0, MOST_ARGUMENTS), `${rest} more`] : items).join(", ");
}
