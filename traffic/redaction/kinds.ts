export const PLACEHOLDER = String.raw`\[[a-z][a-z\d_]*:[\da-f]{12}\]`;

export const PERSONAL_DATA_KINDS = [
  'email',
  'phone',
  'card',
  'key',
  'address',
  'name',
  'birth_date',
  'id_number',
] as const;
export type PersonalDataKind = (typeof PERSONAL_DATA_KINDS)[number];

/** One way of finding a kind of value in free text. */
export interface PatternRule {
  kind: string;
  /** A cheap test that any text with a match passes. `pattern` runs only if it does. */
  hint?: RegExp;
  /**
   * Every match is short or has no space, and contains a match of the hint, so only the text near a hint is searched.
   */
  local?: boolean;
  pattern: RegExp;
  /** The pattern's first group is a label, such as "password:", which is not replaced. */
  labelled?: boolean;
  /** The rule comes from a suite's config. */
  own?: boolean;
  accepts?: (match: string) => boolean;
  /** Whether a match is public, and so is left as it is. */
  isPublic?: (match: string) => boolean;
}

export const digits = (text: string): string => text.replace(/\D/g, '');

const COUNTRY_CODE = /^(?:\+|00)(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})/;

const ABBREVIATIONS = new Map(
  Object.entries({
    street: 'st',
    road: 'rd',
    avenue: 'ave',
    boulevard: 'blvd',
    lane: 'ln',
    drive: 'dr',
    court: 'ct',
    place: 'pl',
    square: 'sq',
    highway: 'hwy',
    parkway: 'pkwy',
    apartment: 'apt',
    suite: 'ste',
    north: 'n',
    south: 's',
    east: 'e',
    west: 'w',
  }),
);

/** Normalises a value, so that all its spellings get the same placeholder. */
export function normaliseValue(kind: string, value: string): string {
  switch (kind) {
    case 'email':
      return value.trim().toLowerCase().replace('%40', '@');
    case 'phone':
      return digits(value.replace(/[^\d+]/g, '').replace(COUNTRY_CODE, '')).replace(/^(?:0|1(?=\d{10}$))/, '');
    case 'card':
      return digits(value);
    case 'address':
      return lowerCaseWords(value.replace(/stra(?:ß|ss)e/gi, 'str'))
        .map((word) => ABBREVIATIONS.get(word) ?? word)
        .join('');
    case 'name':
    case 'birth_date':
    case 'id_number':
      return lowerCaseWords(value).join(' ');
    default:
      return value;
  }
}

export function lowerCaseWords(text: string): string[] {
  const lower = text.normalize().toLowerCase();
  return lower.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}
