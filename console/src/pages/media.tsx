import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { type ApiError, call } from "../api";
import { bytes, duration, jsonObject, sentence } from "../format";
import { type Values, useAction } from "../hooks";
import { ownFile } from "../parts/document";
import { Field, Form } from "../parts/form";
import { Card, Empty, Notice, Problem, Warnings } from "../parts/layout";
import { type MediaFile, type Status, type Steps, isBusy, isStore, stateOf } from "./assembly";
import { StepGraph } from "./step_graph";

const STEPS = `{
  "large": {"robot": "/image/resize", "width": 1200, "height": 1200, "zoom": false, "format": "webp"},
  "square": {"robot": "/image/resize", "width": 240, "height": 240, "resize_strategy": "fillcrop"},
  "blurred": {"robot": "/image/resize", "use": "square", "blur": "0x8"},
  "poster": {"robot": "/video/thumbs", "count": 1}
}`;

interface Run {
  steps: Steps;
  status?: Status;
}

function stepsIn(text: string): Steps {
  const steps = jsonObject(text, "the steps");
  const odd = Object.entries(steps).find(([, step]) => typeof step !== "object" || step === null);
  if (odd) throw new Error(`the step '${odd[0]}' must be an object`);
  return steps as Steps;
}

function formOf(steps: Steps, files: File[]): FormData {
  // Only a listed step shows its progress.
  const listed = Object.entries(steps).map(([name, step]) => [name, isStore(step) ? step : { ...step, result: true }]);
  const form = new FormData();
  form.append("params", JSON.stringify({ steps: Object.fromEntries(listed) as unknown }));
  for (const file of files) form.append("file", file);
  return form;
}

function Rendition({ step, file }: { step: string; file: MediaFile }): JSX.Element {
  const path = ownFile(file.url);
  const { width, height } = file.meta;
  return (
    <li>
      <div class="preview">
        {path && file.type === "image" ? (
          <img src={path} alt={`${file.name}, from the step ${step}`} />
        ) : path && (file.type === "video" || file.type === "audio") ? (
          <video src={path} controls preload="metadata" />
        ) : (
          <span class="quiet">{path ? "No preview" : "Stored elsewhere"}</span>
        )}
      </div>
      <strong>{step}</strong>
      {path ? (
        <a href={path} target="_blank" rel="noreferrer">
          {file.name}
        </a>
      ) : (
        <span>{file.url}</span>
      )}
      <span class="quiet">
        {[width && `${width} × ${height}`, bytes(file.size), file.mime].filter(Boolean).join(" · ")}
      </span>
    </li>
  );
}

function Renditions({ status }: { status?: Status }): JSX.Element {
  const files = Object.entries(status?.results ?? {}).flatMap(([step, list = []]) =>
    list.map((file) => ({ step, file })),
  );
  const hasEnded = status !== undefined && !isBusy(status);
  return (
    <Card title="Renditions" aside={hasEnded && `Ran for ${duration(status.execution_duration)}`}>
      {status?.error !== undefined && <Notice tone="bad">{sentence(status.message)}</Notice>}
      <Warnings texts={status?.warnings.map(({ msg }) => msg)} />
      {files.length > 0 ? (
        <ul class="renditions">
          {files.map(({ step, file }) => (
            <Rendition key={`${step}/${file.id}`} step={step} file={file} />
          ))}
        </ul>
      ) : (
        <Empty title={hasEnded ? "No step made a file" : "Nothing here yet"}>
          {hasEnded ? "Each robot takes only its own kinds of files." : "Each step's files show here as they are made."}
        </Empty>
      )}
    </Card>
  );
}

function DropZone({ onFiles, isWaiting }: { onFiles: (files: File[]) => void; isWaiting: boolean }): JSX.Element {
  const [isOver, setOver] = useState(false);
  const drag = (event: DragEvent): void => {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") onFiles(Array.from(event.dataTransfer?.files ?? []));
  };
  const choose = ({ currentTarget: input }: JSX.TargetedEvent<HTMLInputElement>): void => {
    onFiles(Array.from(input.files ?? []));
    input.value = "";
  };
  return (
    <label class={isOver ? "drop over" : "drop"} onDragOver={drag} onDragLeave={drag} onDrop={drag}>
      <input type="file" multiple onChange={choose} aria-label="Choose files" />
      <strong role="status">{isWaiting ? "Working…" : "Drop a picture or a video here"}</strong>
      <span class="quiet">{isWaiting ? "The steps below show how far it is." : "or choose a file"}</span>
    </label>
  );
}

export function Media(): JSX.Element {
  const [text, setText] = useState(STEPS);
  const [run, setRun] = useState<Run>({ steps: stepsIn(STEPS) });
  const [token, setToken] = useState<string>();
  const action = useAction();
  const isShown = useRef(true);
  useEffect(() => () => (isShown.current = false), []);

  const upload = async (files: File[]): Promise<void> => {
    const steps = stepsIn(text);
    setRun({ steps });
    const headers: Record<string, string> = token ? { Authorization: `Bearer ${token}` } : {};
    let status = await call<Status>("media/assemblies", { body: formOf(steps, files), headers });
    // The server holds each of these for up to a second.
    for (setRun({ steps, status }); isBusy(status) && isShown.current; setRun({ steps, status })) {
      status = await call<Status>(`media/assemblies/${status.assembly_id}`);
    }
  };
  const signIn = async ({ account, secret }: Values): Promise<void> => {
    const body = new FormData();
    body.append("grant_type", "client_credentials");
    const headers = { Authorization: `Basic ${btoa(`${account}:${secret}`)}` };
    setToken((await call<{ access_token: string }>("media/token", { body, headers })).access_token);
  };
  const { steps, status } = run;
  const hasBegun = action.isBusy || status !== undefined;
  return (
    <>
      <DropZone onFiles={(files) => files.length > 0 && action.run(() => upload(files))} isWaiting={action.isBusy} />
      {(action.error as ApiError | undefined)?.status === 401 && (
        <Card title="Media account" aside="This server takes uploads only from its accounts">
          <Form submit="Use the account" onSubmit={(values) => action.run(() => signIn(values))}>
            <Field label="Account's key" name="account" required />
            <Field label="Secret" name="secret" type="password" required />
          </Form>
        </Card>
      )}
      <Problem error={action.error} />
      <Card title="Steps">
        <StepGraph steps={steps} stateOf={hasBegun ? (name) => stateOf(steps, name, status) : undefined} />
        <details>
          <summary>Edit the steps for the next file</summary>
          <textarea
            aria-label="Steps as JSON"
            rows={8}
            spellcheck={false}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </details>
      </Card>
      <Renditions status={status} />
    </>
  );
}
