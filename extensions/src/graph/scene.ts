/** What is drawn: a box for each operation or folded group, a frame for each open group, and edges. */

import type { Location, ModuleCall, Op, Property, Tensor } from "../trace/records";
import type { Trace } from "../trace/trace";
import { callName, counted, locationText, metaText, opName, propertyText } from "../trace/words";
import { type Group, type Item, isGroup, opsOf } from "./groups";
import { isUpkeep } from "./overview";
import type { Story } from "./story";

export interface Box {
  key: string;
  /** For a folded group, the operation that makes its result. */
  op: Op;
  group?: Group;
  parent?: Group;
  result?: Tensor;
  onPath: boolean;
  /** `origin`, `suspect 1` and so on, `fails` or `shows`. */
  tags: string[];
  /** What the finding says of it. */
  remark: string;
  title: string;
  note: string;
  place: string;
  location: Location | null;
  summary: string;
  /** The operations that feed this one and are not shown. */
  hidden: number[];
}

export interface Edge {
  from: Box;
  to: Box;
  /** Absent where the path goes on without a recorded tensor. */
  tensor?: Tensor;
  onPath: boolean;
  label: string;
}

export interface Scene {
  boxes: Box[];
  frames: { group: Group; parent?: Group; label: string }[];
  edges: Edge[];
  boxOf: Map<number, Box>;
}

export function buildScene(
  items: Item[],
  drawnAs: (group: Group) => "box" | "frame" | "contents",
  story: Story,
  property: Property | null,
  trace: Trace,
): Scene {
  const scene: Scene = { boxes: [], frames: [], edges: [], boxOf: new Map() };
  const lastUse = new Map(
    items.flatMap(opsOf).flatMap((op) => op.inputs.map(({ node }) => [node, op.id] as const)),
  );
  const place = (item: Item, parent?: Group, scope?: Group) => {
    if (isGroup(item) && drawnAs(item) !== "box") {
      // The frame of the only module inside names the whole path.
      const [only] = item.items.length === 1 ? item.items : [];
      const wrapsOne = only && isGroup(only) && only.module && item.module && drawnAs(only) === "frame";
      const hasFrame = drawnAs(item) === "frame" && !wrapsOne;
      if (hasFrame) scene.frames.push({ group: item, parent, label: within(parent, item.label) });
      for (const inner of item.items)
        place(inner, hasFrame ? item : parent, item.kind === "scope" ? item : scope);
    } else {
      const box = { ...describe(item, story, trace, lastUse, scope), parent };
      box.title = within(parent, box.title);
      scene.boxes.push(box);
      for (const op of opsOf(item)) scene.boxOf.set(op.id, box);
    }
  };
  for (const item of items) place(item);
  for (const box of scene.boxes.filter((box) => !box.group)) {
    const feeders = new Set(box.op.inputs.map((input) => input.op));
    box.hidden = [...feeders].filter((id) => !scene.boxOf.has(id) && trace.offers(id));
  }
  scene.edges = connect(scene, story, property);
  return scene;
}

/** The frame around a layer already says where it is. A number keeps the name before it. */
function within(frame: Group | undefined, title: string): string {
  if (!frame?.module) return title;
  const path = frame.label.replace(/\W/g, "\\$&");
  const last = frame.label.slice(frame.label.lastIndexOf(".") + 1);
  return title.replace(
    new RegExp(`(^|= )${path}([.[])`),
    (_, before, next) => before + (next === "[" ? `${last}[` : ""),
  );
}

function describe(item: Item, story: Story, trace: Trace, lastUse: Map<string, number>, scope?: Group): Box {
  const ops = opsOf(item);
  const step = story.path.findLast((step) => ops.includes(step.op));
  const op =
    ops.findLast((op) => op.id === story.failure && op.error) ?? step?.op ?? resultMaker(ops, lastUse);
  const operand = story.finding?.operands.find(({ node }) =>
    op.outputs.some((output) => output.node === node),
  );
  const result = step?.result ?? op.outputs.find((output) => output.node === operand?.node) ?? op.outputs[0];
  const summary = result ? metaText(result.meta) : (op.error?.split(":")[0] ?? "no result");
  const tags = ops.flatMap((op) => tagsOf(op, story));
  const remark = story.told?.remarks.find(([id]) => ops.some((op) => op.id === id))?.[1] ?? "";
  const shared = { op, result, tags, remark, summary, onPath: Boolean(step || remark), hidden: [] };
  const known = trace.names.get(result?.node ?? "");
  const assigned = (call: ModuleCall | undefined, name: string) => {
    const target = call?.target || (known?.kind === "variable" && known.text);
    return target ? `${target} = ${name}` : name;
  };
  if (isGroup(item)) {
    const location = item.call?.location ?? null;
    const place = location ? placeText(location) : counted(ops.length, "op");
    const title = item.module === undefined ? item.label : assigned(item.call, item.label);
    return { ...shared, key: item.key, group: item, title, note: item.note, place, location };
  }
  const { site } = op;
  const box = { ...shared, key: `op${op.id}`, place: placeText(site.location), location: site.location };
  const module = site.module && callName(site, site.module);
  // An operation that has no frame of its module around it is all that this layer ran.
  if (story.kind === "model" && site.model && site.via.length && scope?.module !== site.module) {
    return {
      ...box,
      title: assigned(site.modules.at(-1), callName(site, site.module)),
      note: site.module_type,
    };
  }
  // An optimizer's own operators mean nothing to its user.
  const title = story.kind === "finding" && site.via[0]?.endsWith(".step") ? site.via[0] : trace.title(op);
  // How a weight was filled or updated is beside a finding's point, and would widen the drawing.
  const made = story.kind === "finding" && isUpkeep(op) ? "" : opName(op);
  // An operand goes by the name that the finding gives it.
  if (
    story.kind === "finding" &&
    operand &&
    operand.node === result?.node &&
    !title.startsWith(`${operand.name} =`)
  ) {
    const note = op.role === "collate" ? op.name : made;
    return { ...box, title: operand.name, note: operand.name.split(/\W/).includes(note) ? "" : note };
  }
  const isBare = title.includes(opName(op));
  return {
    ...box,
    title,
    note: isBare
      ? story.kind === "model" || module === op.name
        ? ""
        : module.split(".").slice(-2).join(".")
      : made,
  };
}

/** A long file name gives way from its start, which keeps the line number. */
function placeText(location: Location | null): string {
  return locationText(location).replace(/^.{2,}(.{21})$/u, "…$1");
}

/** Of the results that leave a group, the one furthest along. The last one made may be a by-product. */
function resultMaker(ops: Op[], lastUse: Map<string, number>): Op {
  const last = ops.at(-1) as Op;
  const depths = new Map<number, number>();
  for (const op of ops)
    depths.set(op.id, 1 + op.inputs.reduce((most, input) => Math.max(most, depths.get(input.op) ?? 0), 0));
  const leaving = ops.filter((op) => op.outputs.some(({ node }) => (lastUse.get(node) ?? 0) > last.id));
  const candidates = leaving.length ? leaving : ops.filter((op) => op.outputs.length);
  return candidates.reduce(
    (a, b) => (Number(depths.get(b.id)) >= Number(depths.get(a.id)) ? b : a),
    candidates[0] ?? last,
  );
}

function tagsOf({ id }: Op, { told, failure }: Story): string[] {
  if (!told) return id === failure ? ["fails"] : [];
  return told.tags.flatMap(([op, tag]) =>
    op === id && /^(origin|suspect \d|fails|shows)$/.test(tag) ? tag : [],
  );
}

function connect({ boxes, boxOf }: Scene, story: Story, property: Property | null): Edge[] {
  const edges = new Map<string, Edge>();
  const link = (source: number, target: number, tensor: Tensor | undefined, onPath: boolean, gap = "") => {
    const [from, to] = [boxOf.get(source), boxOf.get(target)];
    if (!from || !to || from === to || edges.has(`${from.key} ${to.key}`)) return;
    const changed =
      tensor && property ? change(tensor, to, property, onPath && property === story.colourBy) : "";
    const label = tensor ? changed : gap;
    edges.set(`${from.key} ${to.key}`, { from, to, tensor, onPath, label });
  };
  // The path goes first, since only one edge is drawn between two boxes.
  story.path.forEach(({ op, input }, index) => {
    const before = story.path[index - 1];
    if (before) link(before.op.id, op.id, input, true, "path shortened");
  });
  for (const [start, end] of story.kind === "finding" ? (story.told?.links ?? []) : [])
    link(
      start,
      end,
      boxOf.get(end)?.op.inputs.find((input) => input.op === start),
      true,
    );
  for (const op of boxes.flatMap((box) => box.group?.ops ?? box.op)) {
    for (const input of op.inputs) link(input.op, op.id, input, false);
  }
  return [...edges.values()];
}

/** The mark on an edge whose tensor the box changes. Indices that look up float32 rows are not changed by it. */
function change(tensor: Tensor, to: Box, property: Property, isFollowed: boolean): string {
  if (!to.result) return "";
  const [before, after] = [propertyText(tensor.meta, property), propertyText(to.result.meta, property)];
  const ops = to.group?.ops ?? [to.op];
  const given = ops.flatMap((op) => op.inputs).filter((input) => input.op < (ops[0] as Op).id);
  // These take only the device or dtype of their other argument.
  const sources = !to.group && /^(to|type_as|\w+_as)$/.test(to.op.name) ? given.slice(0, 1) : given;
  const isInherited = sources.some((input) => propertyText(input.meta, property) === after);
  if (before === after || (isInherited && !isFollowed)) return "";
  return property === "shape" ? "new shape" : `${before} → ${after}`;
}
