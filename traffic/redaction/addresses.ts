import type { PatternRule } from './kinds.ts';

const r = String.raw;

/**
 * Matches whole words in lower case, capitalised or in capitals. The i flag is not used, since capitals mark a name
 * elsewhere in the pattern.
 */
function anyOf(words: string): string {
  const capitalised = words.replace(/(?<=^|\|)./g, (letter) => letter.toUpperCase());
  return r`(?:${words}|${capitalised}|${words.toUpperCase()})\b`;
}

const LETTERS = `[A-Za-zÀ-ž'’-]{0,24}`;
const CAPITALISED = `[A-ZÀ-Þ]${LETTERS}`;
const ORDINAL = r`\d{1,3}(?:st|nd|rd|th|ST|ND|RD|TH)`;
// A house number. The digit comes before the look-behind, because searching for a digit is fast.
const NUMBER = r`\d(?<![\w£$€-]\d|\d[.,:/]\d)\d{0,4}[A-Za-z]?(?:[-/]\d{1,4})?`;

/** These street types seldom mean anything else, so they match in lower case too. */
const PLAIN_TYPES = 'street|st|road|rd|avenue|ave|boulevard|blvd|lane';
const STREET_TYPE = anyOf(
  `${PLAIN_TYPES}|ln|drive|dr|court|ct|place|pl|square|sq|way|close|crescent|terrace|gardens|grove|mews|row|parade|` +
    'circle|trail|highway|hwy|parkway|pkwy|plaza|alley|quay|wharf',
);
const STOP_WORD = anyOf(
  'a|an|the|and|or|but|so|as|if|in|on|at|to|by|for|from|of|off|with|near|up|down|is|was|are|has|will|i|it|we|my|' +
    'your|our|this|that|which|not|now|instead|please|thanks|today|tomorrow|tonight|before|after|until|next|last',
);
const MEASURE = anyOf('minute|minutes|min|hour|hours|day|days|week|mile|miles|km|way|x|am|pm');
const NAME_WORD = r`(?:(?:[NSEW]|St)\.|${CAPITALISED}|${ORDINAL})`;
const ANY_WORD = `(?:${NAME_WORD}|(?!${STOP_WORD}|${MEASURE})[a-z]${LETTERS})`;

const COMMA = r`(?:\.?,? |\.?,? ?\r?\n)`;
const UNIT = r`${COMMA}(?:${anyOf('apartment|apt|suite|ste|unit|flat|floor')}\.? ?#?|#)(?:\d{1,5}[A-Za-z]?|[A-Z]\d{0,4})\b`;
const ZIP = r`(?:[A-Z]{2,3},? \d{4,5}|(?<=[a-z] )\d{5})(?:-\d{4})?`;
const POSTCODE = r`(?:${ZIP}|[A-Za-z]{1,2}\d[A-Za-z\d]? ?\d[A-Za-z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b`;
/** Only a postcode shows where a town's name ends. */
const TOWN = `(?:${COMMA}(?!${anyOf('order|invoice|ref')})${CAPITALISED}){0,4}${COMMA}${POSTCODE}`;
const COMPASS_POINT = r`(?: (?:[NS][EW]?|[EW]|North|South|East|West)\b)?`;
const AFTER_STREET = `${COMPASS_POINT}(?:${UNIT})?(?:${TOWN})?`;

/** Requires the phrase to end after the street type. A product's name continues, as in "2 Chicken Street Tacos". */
const ENDS_HERE = r`(?=${COMPASS_POINT}(?:${UNIT}|${TOWN}|(?! ?[\w-])| ${STOP_WORD}| - ))`;
const PRODUCT = anyOf(
  'Rocky Road|rocky road|Quality Street|quality street|Milky Way|One Way|(?:Hard|Flash|USB|Disk|State|Wheel) Drive',
);
const STREET = `(?:(?:${NAME_WORD} ){1,4}(?=[A-Z])${STREET_TYPE}|(?:${ANY_WORD} ){1,2}${anyOf(PLAIN_TYPES)})`;
const CUE = r`(?:[Aa]ddress(?: is| to|:)|(?:live|lives|living|I'm|I am) at|(?:[Dd]eliver|[Ss]hip|[Ss]end|[Mm]ove)(?:ed|ped|d|y)?(?: it)? to) `;
const ENGLISH = `${STREET}(?:(?<!${PRODUCT})${ENDS_HERE}|(?=${TOWN}))${AFTER_STREET}`;
const AFTER_CUE = r`(?<=${CUE}[\w/-]{1,11},? )(?:${ANY_WORD} ){1,4}${STREET_TYPE}${AFTER_STREET}`;

const PARTICLE = `(?:(?:de|du|des|la|le|del|della|dei|di|da|do|dos|los|las) |[ld]['’])`;
const ROMANCE_NAME = `${PARTICLE}{0,2}${CAPITALISED}(?: ${PARTICLE}{0,2}${CAPITALISED}){0,3}`;
const CONTINENTAL_TOWN = r`(?:${COMMA}\d{4,5}(?: ?[A-Z]{2})? ${CAPITALISED})?`;
const FRENCH_TYPE = anyOf('rue|avenue|boulevard|allée|chemin|impasse|quai');
const FRENCH = `(?:bis |ter )?(?:${FRENCH_TYPE}|place(?= d[eu]s? )) ${ROMANCE_NAME}${CONTINENTAL_TOWN}`;

const GERMANIC_TYPE = r`(?:[Ss]tra(?:ß|ss)e|[Ss]tr\.|[Ww]eg|[Gg]asse|[Pp]latz|[Aa]llee|straat|laan|gracht|gatan|vägen|vej|gade)`;
const GERMANIC = `${CAPITALISED}(?:er )?${GERMANIC_TYPE}`;
const SOUTHERN_EUROPEAN = `(?:Via|Viale|Piazza|Corso|Calle|Avenida|Paseo|Plaza|Rua) (?![A-Z]{2})${ROMANCE_NAME},?`;
const NUMBER_LAST = r`(?:${GERMANIC}|${SOUTHERN_EUROPEAN}) \d{1,4}[a-z]?(?![\w-]|[.,:]\d)${CONTINENTAL_TOWN}`;
const BOX = r`[Pp]\.? ?[Oo]\.? ${anyOf('box')}`;

export const ADDRESS_RULES: PatternRule[] = [
  { kind: 'address', pattern: new RegExp(`${NUMBER},? (?:${ENGLISH}|${AFTER_CUE}|${FRENCH})`, 'g') },
  {
    kind: 'address',
    hint: new RegExp(r`\d(?<=[^\d] \d)(?<=(?:${GERMANIC_TYPE}|${SOUTHERN_EUROPEAN}|${BOX}) \d)`),
    pattern: new RegExp(r`(?<![\wÀ-ž])(?:${NUMBER_LAST}|${BOX} \d{1,6}\b(?:${TOWN})?)`, 'g'),
  },
];
