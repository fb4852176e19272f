import type { ComponentChildren, JSX } from "preact";

import type { Values } from "../hooks";

interface FormProps {
  submit: string;
  onSubmit: (values: Values) => void;
  children: ComponentChildren;
}

/** The controls keep what is typed, so a page may be drawn again meanwhile. */
export function Form({ submit, onSubmit, children }: FormProps): JSX.Element {
  const handle = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const entries = Array.from(new FormData(event.currentTarget), ([name, value]) => [name, (value as string).trim()]);
    onSubmit(Object.fromEntries(entries) as Values);
  };
  return (
    <form onSubmit={handle}>
      {children}
      <button class="primary">{submit}</button>
    </form>
  );
}

type FieldProps = { label: string; initial?: string; wide?: boolean } & JSX.IntrinsicElements["input"];

export function Field({ label, initial, wide, ...input }: FieldProps): JSX.Element {
  return (
    <label class={wide ? "wide" : undefined}>
      <span>{label}</span>
      <input autocomplete="off" autocapitalize="off" spellcheck={false} defaultValue={initial ?? ""} {...input} />
    </label>
  );
}

interface ChoiceProps {
  label: string;
  options: string[];
  value?: string;
  onChange: (value: string) => void;
  /** Names the choice of none. */
  none?: string;
}

export function Choice({ label, options, value = "", onChange, none }: ChoiceProps): JSX.Element {
  return (
    <label>
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {none && <option value="">{none}</option>}
        {options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The item of that name, or else the first. */
export function chosen<T extends { name: string }>(items: T[], name?: string): T | undefined {
  return items.find((item) => item.name === name) ?? items[0];
}

export const namesOf = (items: { name: string }[]): string[] => items.map(({ name }) => name);
