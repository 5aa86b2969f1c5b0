import { createHmac } from 'node:crypto';
import { fieldReader } from './fields.ts';
import { stringifyShallow } from './json.ts';
import { PLACEHOLDER, spellingOf } from './kinds.ts';
import { isMessage, redactMessage } from './messages.ts';
import { BUILT_IN_RULES } from './patterns.ts';
import { redactProse } from './prose.ts';
import { type RedactionRules, userPattern } from './rules.ts';
import { type Policy, redactText } from './structure.ts';

const ANY_PLACEHOLDER = new RegExp(PLACEHOLDER);

/** Replaces personal data with placeholders. The key keeps anyone from confirming a guess at the value. */
export class Redactor {
  readonly #key: string;
  readonly #policy: Policy;
  readonly #data: (text: string) => string;
  readonly #schema: (text: string) => string;

  constructor(key: string, rules: RedactionRules = {}) {
    const { patterns = {}, keep = [] } = rules;
    const ownRules = Object.entries(patterns).map(([kind, source]) => ({
      kind,
      pattern: userPattern(source),
      own: true,
    }));
    this.#key = key;
    this.#policy = {
      // A suite's own come last: one that took a bite out of an email would hide the rest of it.
      rules: [...BUILT_IN_RULES.filter(({ kind }) => !keep.includes(kind)), ...ownRules],
      keep,
      fieldOf: fieldReader(rules),
      mask: (kind, value) => `[${kind}:${this.digest(spellingOf(kind, value)).slice(0, 12)}]`,
    };
    const withoutFields = { ...this.#policy, fieldOf: () => ({}) };
    this.#data = remembering((text) => redactText(text, this.#policy));
    this.#schema = remembering((text) => redactText(text, withoutFields));
  }

  text(text: string): string {
    return this.#data(text);
  }

  /** A chat message, a list of them, or any JSON value, such as a call's arguments. */
  value<T>(value: T): T {
    if (typeof value === 'string') return this.text(value) as T;
    const { fieldOf } = this.#policy;
    if (isMessage(value, fieldOf)) return redactMessage(value, (said) => this.#said(said)) as T;
    if (Array.isArray(value) && value.some((item) => isMessage(item, fieldOf))) {
      return value.map((item: unknown) => (isMessage(item, fieldOf) ? this.value(item) : this.#said(item))) as T;
    }
    return this.#said(value);
  }

  /** For tool definitions and schemas, where a field called `address` describes data and holds none. */
  definitions<T>(value: T): T {
    return asJson(value, this.#schema);
  }

  /** By the built-in rules alone, so that the answer for an id does not change with a suite's config. */
  isPersonal(id: string): boolean {
    return redactProse(id, BUILT_IN_RULES, this.#policy.mask) !== id;
  }

  /** A keyed hash, to find a value by without storing it. */
  digest(value: string): string {
    return createHmac('sha256', this.#key).update(value).digest('hex').slice(0, 24);
  }

  #said<T>(value: T): T {
    return typeof value === 'string' ? (this.text(value) as T) : asJson(value, this.#data);
  }
}

export function holdsPlaceholder(text: string): boolean {
  return ANY_PLACEHOLDER.test(text);
}

/** Values go by way of their text, so that a call's arguments come out the same whether or not they were parsed. */
function asJson<T>(value: T, redact: (text: string) => string): T {
  if (typeof value === 'number') return asJson([value], redact)[0] as T;
  if (value === undefined) return value;
  const text = stringifyShallow(value);
  const redacted = redact(text);
  return redacted === text ? value : (JSON.parse(redacted) as T);
}

const REMEMBERED = { shortest: 200, longest: 100_000, characters: 1_000_000 };

/** Every request repeats the system prompt, the tools and the conversation so far. */
function remembering(redact: (text: string) => string): (text: string) => string {
  const results = new Map<string, string>();
  let characters = 0;
  return (text) => {
    if (text.length < REMEMBERED.shortest || text.length > REMEMBERED.longest) return redact(text);
    const known = results.get(text);
    if (known !== undefined) return known;
    characters += text.length;
    if (characters > REMEMBERED.characters) {
      results.clear();
      characters = text.length;
    }
    const redacted = redact(text);
    results.set(text, redacted);
    return redacted;
  };
}
