import { createHmac } from 'node:crypto';
import { parseJson } from '../message.ts';
import type { RedactionRules } from './rules.ts';

interface Rule {
  kind: string;
  pattern: RegExp;
  /** The value in one spelling, so that it gets one placeholder. Undefined when the match is something else. */
  normalise?: (match: string) => string | undefined;
}

const digits = (text: string): string => text.replace(/\D/g, '');

/** Words and sizes, as in a product's address: sk-ii-facial-essence-75ml. No key is written so. */
const SLUG = /^[spr]k(?:-(?:[a-z]{1,15}|\d{1,4}[a-z]{0,2}))+$/;

// Every repeat is bounded or anchored by a look-behind, so time grows in step with the text.
const RULES: Rule[] = [
  {
    kind: 'key',
    pattern:
      /(?<![\w-])(?:(?:sk|pk|rk)[-_][\w-]{16,}|(?:gh[pousr]|github_pat|chg)_[\w-]{20,}|xox[abprs]-[\w-]{10,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})/g,
    normalise: (match) => (SLUG.test(match) ? undefined : match),
  },
  {
    kind: 'email',
    pattern: /(?<![\p{L}\p{N}._%+-])[\p{L}\p{N}._%+-]+(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
    normalise: (match) => match.toLowerCase().replace('%40', '@'),
  },
  {
    kind: 'card',
    pattern: /(?<![\w-])[2-6]\d{3}(?:[ -]?\d{4}[ -]?\d{4}[ -]?\d{4}|[ -]?\d{6}[ -]?\d{4,5})(?![\w-])/g,
    normalise: (match) => (passesLuhn(digits(match)) ? digits(match) : undefined),
  },
  {
    kind: 'phone',
    // A bare run of digits is more often an order number, so a phone needs a plus, a trunk zero or its usual grouping.
    pattern:
      /(?<![\w#./-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|(?:\(0[1-9]\d{1,3}\)|0[1-9]\d{1,3})[ -]?\d{3,4}[ -]?\d{3,4}|0[1-9](?:[ .]\d{2}){4})(?![\w-])/g,
    normalise: (match) => (digits(match).length >= 9 ? digits(match) : undefined),
  },
];

function passesLuhn(number: string): boolean {
  const doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
  const values = Array.from(number, Number).reverse();
  return values.reduce((sum, digit, at) => sum + (at % 2 ? (doubled[digit] ?? 0) : digit), 0) % 10 === 0;
}

/** Replaces personal data with placeholders. The key keeps anyone from confirming a guess at the value. */
export class Redactor {
  readonly #key: string;

  constructor(key: string, _rules?: RedactionRules) {
    this.#key = key;
  }

  text(text: string): string {
    // Tool arguments and results are JSON inside a string, where an escape such as \n would hide a word's edge.
    const inner = /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
    if (inner === undefined) return this.#replace(text);
    const redacted = JSON.stringify(this.value(inner));
    return redacted === JSON.stringify(inner) ? text : redacted;
  }

  value<T>(value: T): T {
    return this.#walk(value) as T;
  }

  /** For tool definitions and schemas, where a field called `address` describes data and holds none. */
  definitions<T>(value: T): T {
    return this.value(value);
  }

  /** By the built-in rules alone, so that the answer for an id does not change with a suite's config. */
  isPersonal(id: string): boolean {
    return this.#replace(id) !== id;
  }

  /** A keyed hash, to find a value by without storing it. */
  digest(value: string): string {
    return createHmac('sha256', this.#key).update(value).digest('hex').slice(0, 24);
  }

  #walk(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value);
    if (typeof value === 'number' && value > 1e12) {
      const redacted = this.#replace(String(value));
      return redacted === String(value) ? value : redacted;
    }
    if (Array.isArray(value)) return value.map((item) => this.#walk(item));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.#replace(key), this.#walk(item)]));
  }

  #replace(text: string): string {
    return RULES.reduce(
      (rest, { kind, pattern, normalise }) =>
        rest.replace(pattern, (match) => {
          const value = normalise ? normalise(match) : match;
          if (value === undefined) return match;
          return `[${kind}:${createHmac('sha256', this.#key).update(value).digest('hex').slice(0, 12)}]`;
        }),
      text,
    );
  }
}

export function holdsPlaceholder(text: string): boolean {
  return /\[[a-z][a-z\d_]*:[\da-f]{12}\]/.test(text);
}
