import { useState } from "preact/hooks";
import { choices } from "../fixes/choices";
import { after } from "../fixes/edits";
import { findingKey } from "../fixes/reruns";
import type { Edit, Finding, Location } from "../trace/records";
import type { Trace } from "../trace/trace";
import { locationText } from "../trace/words";
import { Choice } from "./Choice";

/** The fix in words, and a diff for each choice. Only a click on a diff's own button edits anything. */
export function Fix({ trace, finding }: { trace: Trace; finding: Finding }) {
  const [applied, setApplied] = useState<Edit[]>([]);
  if (!finding.fix && !finding.edits.length) return null;
  return (
    <div class="fix">
      <p>
        <b>Fix:</b> {finding.fix}
      </p>
      <Choices
        offered={choices(finding)}
        said={finding.fix}
        applied={applied}
        onChange={setApplied}
        trace={trace}
        finding={finding}
      />
    </div>
  );
}

export function Choices(props: {
  offered: Edit[][];
  /** A place that stands above them already. */
  named?: Location;
  /** And a sentence that does. */
  said?: string;
  /** Of the whole finding, since one choice rules out the others. */
  applied: Edit[];
  onChange(update: (applied: Edit[]) => Edit[]): void;
  trace: Trace;
  finding: Finding;
}) {
  return (
    <>
      {props.offered.map((edits) => {
        const condition = edits[0]?.condition;
        const others = props.applied.filter((edit) => edit.condition !== condition);
        return (
          <Choice
            key={condition}
            edits={after(others, edits)}
            isPlaced={
              edits.length === 1 &&
              locationText(edits[0]?.location ?? null) === locationText(props.named ?? null)
            }
            isConditionSaid={
              props.offered.length === 1 && Boolean(props.said?.endsWith(`, if ${condition}.`))
            }
            isApplied={others.length < props.applied.length}
            isRuledOut={Boolean(condition) && others.some((edit) => edit.condition)}
            onChange={(isApplied) =>
              props.onChange((applied) => [
                ...applied.filter((edit) => edit.condition !== condition),
                ...(isApplied ? edits : []),
              ])
            }
            finding={findingKey(props.finding)}
            planned={props.trace.reruns.find((each) => each.condition === condition)}
            hasKernel={props.trace.live || props.trace.reruns.length > 0}
          />
        );
      })}
    </>
  );
}
