import { useEffect, useRef, useState } from "preact/hooks";
import { diffLines, patchText } from "../fixes/diffs";
import { reversed } from "../fixes/edits";
import type { Reruns } from "../fixes/reruns";
import { askHost, hostCan } from "../host";
import type { Edit } from "../trace/records";
import { copyText } from "./clipboard";
import { Place } from "./Place";

/** One choice of edits: its diffs, its buttons, and the cells to rerun. */
export function Choice(props: {
  edits: Edit[];
  isPlaced: boolean;
  isConditionSaid: boolean;
  isApplied: boolean;
  isRuledOut: boolean;
  onChange(isApplied: boolean): void;
  /** The kernel's name for the finding. */
  finding: string;
  planned?: Reruns;
  hasKernel: boolean;
}) {
  const { edits, isApplied, finding } = props;
  const condition = edits[0]?.condition ?? "";
  const [said, setSaid] = useState({ text: "", isRefusal: false });
  const [unsaved, setUnsaved] = useState<string[]>([]);
  const [reruns, setReruns] = useState(props.planned ?? null);
  const root = useRef<HTMLDivElement>(null);
  const isBusy = useRef(false);

  // A card is drawn anew by each update and reload, so the source says whether its edit was made.
  useEffect(() => {
    const watcher = new IntersectionObserver(async (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      watcher.disconnect();
      if ((await askHost("check", root.current, edits)) && !isBusy.current) props.onChange(true);
    });
    watcher.observe(root.current as Element);
    return () => watcher.disconnect();
  }, []);

  const onClick = (action: () => Promise<string>) => async (event: MouseEvent) => {
    // The second click of a double click lands on the button that the first has just made.
    if (event.detail > 1 || isBusy.current) return;
    try {
      setSaid({ text: await action(), isRefusal: false });
    } catch (error) {
      setSaid({ text: (error as Error).message, isRefusal: true });
    }
  };
  const edit = async (apply: boolean) => {
    isBusy.current = true;
    try {
      const files = (await askHost("edit", root.current, apply ? edits : reversed(edits))) ?? [];
      setUnsaved(files);
      setSaid({ text: "", isRefusal: false });
      props.onChange(apply);
      return files;
    } finally {
      isBusy.current = false;
    }
  };
  const latestAsk = useRef<object>(null);
  /** It waits while a cell runs. Any later click overrules it. */
  const plan = async () => {
    const own = {};
    latestAsk.current = own;
    const fresh = (await askHost("plan", root.current, { finding, condition })) ?? null;
    if (latestAsk.current !== own) return undefined;
    setReruns(fresh);
    return fresh;
  };
  const toggle = async () => {
    const files = await edit(!isApplied);
    plan();
    return isApplied ? `Undone.${files.length ? ` Save ${files.join(" and ")}.` : ""}` : "";
  };
  const applyAndRerun = async () => {
    if ((await edit(true)).length) return "";
    const fresh = await plan();
    // A loss that the card has not shown yet needs a click of its own.
    if (fresh && (!fresh.warning || fresh.warning === reruns?.warning))
      await askHost("run", root.current, fresh.cells);
    return "";
  };

  const blocked = {
    disabled: props.isRuledOut,
    ...(props.isRuledOut && { title: "Undo the other choice first" }),
  };
  return (
    <div class="choice" ref={root}>
      {condition && !props.isConditionSaid && <p class="condition">If {condition}:</p>}
      {edits.map((edit, index) => (
        <Diff key={index} edit={edit} isPlaced={props.isPlaced} />
      ))}
      <div class="controls">
        {hostCan("edit") && (
          <button
            type="button"
            class={isApplied ? "action" : "action primary"}
            title="Changes the source, and runs nothing"
            {...blocked}
            onClick={onClick(toggle)}
          >
            {isApplied ? "Undo" : "Apply"}
          </button>
        )}
        {hostCan("run") && props.hasKernel && (!isApplied || reruns) && (
          <button
            type="button"
            class={isApplied ? "action primary" : "action"}
            {...blocked}
            onClick={onClick(applyAndRerun)}
          >
            {isApplied ? "Rerun" : "Apply and rerun"}
          </button>
        )}
        <button type="button" class="action" onClick={onClick(() => copyText(patchText(edits)))}>
          Copy
        </button>
        <span role="status" class={said.isRefusal ? "error" : ""}>
          {said.text || <NextSteps edits={edits} isApplied={isApplied} unsaved={unsaved} reruns={reruns} />}
        </span>
      </div>
    </div>
  );
}

function Diff({ edit, isPlaced }: { edit: Edit; isPlaced: boolean }) {
  return (
    <div class="diff">
      {!isPlaced && <Place location={edit.location} />}
      {diffLines(edit).map(({ sign, parts }, row) => (
        <code key={row} data-sign={sign}>
          {parts.map(({ text, changed }, index) => (changed ? <mark key={index}>{text}</mark> : text))}
        </code>
      ))}
    </div>
  );
}

function NextSteps(props: { edits: Edit[]; isApplied: boolean; unsaved: string[]; reruns: Reruns | null }) {
  const { edits, isApplied, unsaved, reruns } = props;
  const cells = reruns?.cells ?? [];
  const links = cells.flatMap((cell, index) => [
    index === 0 ? "" : index === cells.length - 1 ? " and " : ", ",
    <Place key={cell} location={cell} text={`In[${cell.cell}]`} />,
  ]);
  const warning = (
    <>
      {reruns?.warning && <b class="loss"> {reruns.warning}</b>}
      {reruns?.note && ` ${reruns.note}`}
    </>
  );
  if (!isApplied)
    return cells.length ? (
      <span class="dim">
        It needs a rerun of {links}.{warning}
      </span>
    ) : null;
  const inFiles = edits.some(({ location }) => location.cell === null);
  const inCells = edits.some(({ location }) => location.cell !== null);
  return (
    <>
      Applied{inFiles && !unsaved.length ? " and saved" : ""}.{" "}
      {unsaved.length > 0 && `Save ${unsaved.join(" and ")}, which had other changes. `}
      {cells.length ? ["Rerun ", links, ".", warning] : `Run the ${inCells ? "notebook" : "program"} again.`}
    </>
  );
}
