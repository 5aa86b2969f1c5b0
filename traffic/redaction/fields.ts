import { lowerCaseWords, PERSONAL_DATA_KINDS, type PersonalDataKind } from './kinds.ts';
import type { RedactionRules } from './rules.ts';

/** What a key says about the value under it. */
export interface FieldRule {
  /** The value is replaced, and so is everything under it. */
  kind?: PersonalDataKind | 'field';
  /** Only a value of this shape is: `"phone": "Pixel 9"` is a product. */
  shape?: RegExp;
  /** `name` is a person's under a `person` or beside a `contact`. Digits in an `id` are no phone or card. */
  role?: 'kept' | 'person' | 'name' | 'name_part' | 'id';
  contact?: boolean;
}

/** The last words of a key. A space in `words` stands for any way of joining two of them. */
function endsIn(...words: string[]): RegExp {
  return new RegExp(`(?:^|_)(?:${words.join('|').replaceAll(' ', '_?')})(?:e?s)?(?:_?\\d)?$`);
}

const PERSON =
  'customer|user|passenger|travell?er|guest|recipient|sender|contact|person|people|patient|member|employee|buyer|' +
  'shopper|client|owner|driver|applicant|attendee|subscriber|payer|payee|beneficiary|(?:card |account |policy )?holder';
const EMAIL = 'e mail(?: address)?';
const PHONE = '(?:(?:tele|cell|mobile)?phone|mobile|cell|tel|fax|whatsapp)(?: number| no)?|contact number|msisdn';
const BIRTH = 'dob|date of birth|birth date|birth day';

/** The first that fits wins. */
const FIELDS: [RegExp, FieldRule][] = [
  [endsIn(EMAIL), { kind: 'email', shape: /^[^\s@[]+@[^\s@[]+$/ }],
  [
    endsIn(PHONE),
    { kind: 'phone', shape: /^(?!\d{4}-\d\d-\d\d$)(?=(?:\D*\d){6})[\d\s+()./-]+(?:(?:x|ext\.?) ?\d+)?$/ },
  ],
  [
    endsIn('(?:credit |debit )?card(?: number| num| no)?|cc number|pan'),
    { kind: 'card', shape: /^(?:\d[ -]?){12,19}$/ },
  ],
  [
    endsIn(
      'pass (?:word|wd|code|phrase)(?: hash)?|secret|credential|cvv|cvc|security code',
      '(?:api|access|secret|private) key|(?:access|refresh|auth|api|session|bearer|id) token',
    ),
    { kind: 'key' },
  ],
  [/^(?:token|authorization)$/, { kind: 'key', shape: /^[\w .=+/~-]{16,}$/ }],
  [endsIn('pin|otp'), { kind: 'key', shape: /^\d{4,8}$/ }],
  [endsIn(BIRTH), { kind: 'birth_date' }],
  [endsIn('ssn|iban|(?:passport|social security|national insurance) (?:number|no)'), { kind: 'id_number' }],
  [endsIn('(?:mac|web|server|contract|memory) address'), {}],
  [
    endsIn(
      '(?:shipping|billing|delivery|home|mailing|street)?addr(?:ess)?(?: line)?|ship to|bill to',
      'street(?: name| number| line)?|house (?:number|no)|post(?:al)? code|zip(?: code)?',
    ),
    { kind: 'address' },
  ],
  [
    endsIn(`(?:first|last|middle|given|family|full|maiden|nick|sur|fore|f|l|${PERSON}) name|name on card`),
    { kind: 'name' },
  ],
  [/^(?:display_?|legal_?|preferred_?)?names?$/, { role: 'name' }],
  [/^(?:first|last|middle|given|family)$/, { role: 'name_part' }],
  [endsIn(`(?:${PERSON})(?: info| details| data| profile)?`), { role: 'person' }],
  [
    endsIn('id|sku|ean|upc|gtin|isbn|barcode|timestamp|(?:order|invoice|tracking|serial|part)(?: number| no)?'),
    { role: 'id' },
  ],
];
const CONTACT = new RegExp(
  `^(?:(?:contact|primary|home|work|mobile) )?(?:${EMAIL}|${PHONE}|${BIRTH})s?$`.replaceAll(' ', '_?'),
);

const MAX_REMEMBERED = 2000;
const bare = (key: string): string => lowerCaseWords(key).join('');

/** Reads keys by the built-in rules and a suite's own, and remembers them, since the same few keep coming. */
export function fieldReader({ fields = [], keep = [] }: RedactionRules): (key: string) => FieldRule {
  const own = new Map<string, FieldRule>([
    ...fields.map((name): [string, FieldRule] => [bare(name), { kind: 'field' }]),
    ...keep
      .filter((name) => !PERSONAL_DATA_KINDS.some((kind) => kind === name))
      .map((name): [string, FieldRule] => [bare(name), { role: 'kept' }]),
  ]);
  const remembered = new Map<string, FieldRule>();
  return (key) => {
    const ending = key.slice(-100);
    let field = remembered.get(ending);
    if (field) return field;
    const words = lowerCaseWords(ending.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, ' ')).join('_');
    const found = own.get(bare(ending)) ?? FIELDS.find(([name]) => name.test(words))?.[1];
    field = { ...(found?.kind && keep.includes(found.kind) ? {} : found), contact: CONTACT.test(words) };
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    remembered.set(ending, field);
    return field;
  };
}
