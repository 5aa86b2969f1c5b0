import { ADDRESS_RULES } from './addresses.ts';
import { digits, type PatternRule } from './kinds.ts';

const r = String.raw;
const oneOf = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

const KNOWN_KEY = oneOf(
  r`[spr]k[-_][\w-]{16,}`,
  r`(?:gh[pousr]|github_pat|chg|whsec|hf|npm|gsk)_[\w-]{20,}`,
  r`(?:xox[abprs]|glpat)-[\w-]{10,}`,
  r`A[KS]IA[0-9A-Z]{16}`,
  r`AIza[\w-]{35}`,
  r`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}`,
);
const PRIVATE_KEY = r`-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?`;
/** Matches a product's URL slug, such as sk-ii-facial-essence-75ml, which only looks like a key. */
const SLUG = /^[spr]k(?:-(?:[a-z]{1,15}|\d{1,4}[a-z]{0,2})){1,30}$/;

/** What comes between a label and its value, in prose, Markdown, YAML, a query string or broken JSON. */
const COLON = `["'*]{0,2} ?[:=][ *]{0,4}["']?`;
const IS = `(?:${COLON}| is:? ["']?)`;
const SECRET_LABEL = 'password|passcode|secret|(?:api|access|secret)[ _-]?key|(?:access|refresh|auth|api)[ _-]?token';
/** A secret needs a digit or a symbol. Otherwise "wrong" in "my password is wrong" would be redacted. */
const SECRET = r`(?=[^\s"']{0,40}[\d@#$%^+_])[^\s"'&,;]{3,200}[^\s"'&,;.)*?]`;

const ID_LABEL = r`\b(?:order|sku|invoice|ref|reference|tracking|id|item|part|serial|isbn|ean|upc)`;
const AFTER_NO_ID = `(?<!${ID_LABEL}(?: number| no\\.?)?(?: is)?[:* ]{1,6})`;
const CARD = r`[2-6]\d{3}(?:(?:[ -]?\d{4}){3}|[ -]?\d{6}[ -]?\d{4,5})`;
// A bare run of digits is more often an order number, so a phone needs a plus, a trunk zero, its usual grouping or a label.
const NATIONAL_PHONE = oneOf(
  r`(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}`,
  r`(?:\(0[1-9]\d{1,3}\)|0[1-9]\d{1,3})[ -]?\d{3,4}[ -]?\d{3,4}`,
  r`0[1-9](?:[ .]\d{2}){4}`,
);
const PHONE = oneOf(r`\+\d(?:[ .()-]{0,2}\d){7,14}`, AFTER_NO_ID + NATIONAL_PHONE);
const PHONE_LABEL = r`\b(?:(?:(?:tele)?phone|mobile|cell|tel)(?:[ _]number)?(?:${IS}| )|(?:call|text|ring|reach) me (?:on|at) )`;

const MONTH = r`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?`;
const DAY = r`\d\d?(?:st|nd|rd|th)?`;
const DATE = oneOf(r`\d{1,4}[-/.]\d\d?[-/.]\d{1,4}`, r`(?:${DAY} ${MONTH}|${MONTH} ${DAY}),? \d{4}`);
const BIRTH_LABEL = r`\b(?:dob|date[ _]of[ _]birth|birth[ _]?date|born(?: on)?)(?:${IS}| - | )`;
const NAME_LABEL = r`\b(?:(?:[Ff]irst|[Ll]ast|[Ff]ull)[ _]?[Nn]|[Ss]urn)ame${COLON}`;
const NAME = r`\p{Lu}[\p{L}'’-]{0,30}(?![\p{L}:])(?<=\p{L})`;

/**
 * The class is repeated in full, since the regex engine can skip ahead by several characters only when there is no
 * quantifier.
 */
const LONG_NUMBER = new RegExp(r`${r`[\d .()-]`.repeat(8)}\d`);

/** Every quantifier is bounded or anchored by a look-behind, so matching takes linear time. */
export const BUILT_IN_RULES: PatternRule[] = [
  {
    kind: 'key',
    hint: /[-_][\w-]{16}|A[KS]IA|AIza|eyJ|xox|glpat|-----B/,
    pattern: new RegExp(r`(?<![\w-])${KNOWN_KEY}|${PRIVATE_KEY}`, 'g'),
    accepts: (match) => !SLUG.test(match),
  },
  { kind: 'key', hint: /@/, local: true, pattern: /(:\/\/[\w.%-]{0,64}:)[^\s/@"']{1,200}(?=@)/g, labelled: true },
  {
    kind: 'key',
    pattern: new RegExp(r`((?:${SECRET_LABEL})${IS}|bearer (?=\S{16})|authorization: basic )${SECRET}`, 'gi'),
    labelled: true,
  },
  {
    kind: 'email',
    hint: /@|%40/,
    local: true,
    pattern:
      /(?<![\p{L}\p{N}._%+-])(?:\p{L}['’])?[\p{L}\p{N}._%+-]+(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
    accepts: (match) => !/@\dx\.(?:png|jpe?g|webp)$/.test(match),
  },
  {
    kind: 'card',
    hint: LONG_NUMBER,
    local: true,
    pattern: new RegExp(r`(?<![\w-]|\d\.)(?=[2-6]\d{3})${AFTER_NO_ID}${CARD}(?![\w-])`, 'gi'),
    accepts: passesLuhn,
  },
  {
    kind: 'phone',
    hint: LONG_NUMBER,
    local: true,
    pattern: new RegExp(r`(?<![\w#./-])(?=[\d(+])${PHONE}(?![\w-])`, 'gi'),
    accepts: (match) => digits(match).length >= 9,
  },
  {
    kind: 'phone',
    hint: LONG_NUMBER,
    local: true,
    pattern: new RegExp(r`(${PHONE_LABEL})(?!\d{4}-\d\d-)\d(?:[ -]?\d){8,14}(?![\w-])`, 'gi'),
    labelled: true,
  },
  ...ADDRESS_RULES,
  {
    kind: 'birth_date',
    hint: /dob|birth|born/i,
    local: true,
    pattern: new RegExp(r`(${BIRTH_LABEL})${DATE}\b`, 'gi'),
    labelled: true,
  },
  {
    kind: 'name',
    hint: /ame["'* ]{0,3}[:=]/,
    pattern: new RegExp(`(${NAME_LABEL})${NAME}(?: ${NAME}(?! [Nn]ame)){0,2}`, 'gu'),
    labelled: true,
  },
];

function passesLuhn(card: string): boolean {
  const doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
  const values = Array.from(digits(card), Number).reverse();
  return values.reduce((sum, digit, at) => sum + (at % 2 ? (doubled[digit] ?? 0) : digit), 0) % 10 === 0;
}
