/** The cells to rerun after an edit. The kernel works them out, in tensortrace/notebook/reruns. */

import * as v from "valibot";
import type { Finding, Location } from "../trace/records";

const cell = v.pipe(
  v.object({ cell: v.number(), cell_id: v.nullable(v.string()) }),
  v.transform((run): Location => ({ ...run, file: "", line: 1, function: "", source: "", continued: "" })),
);
const text = v.optional(v.string(), "");
const plan = v.object({ condition: text, cells: v.array(cell), warning: v.string(), note: text });

export type Reruns = v.InferOutput<typeof plan>;

/** Null for anything else, such as the answer of a kernel that does not know the finding. */
export function readReruns(value: unknown): Reruns | null {
  const read = v.safeParse(plan, value);
  return read.success ? read.output : null;
}

/** What the kernel calls a finding. */
export function findingKey({ node, code }: Finding): string {
  return `${node ?? ""} ${code}`;
}
