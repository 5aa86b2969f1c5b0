import { pick, type Random, shuffle } from '../random.ts';
import { ALLERGENS, type Allergen, type ProductListing, STANCES, type Stance, stanceOn } from '../records.ts';
import { SHELVES } from './catalogue.ts';
import { phrase, retrieved, type ScriptedTurn, type Situation } from './situation.ts';

const ONE = [
  'Is there any {allergen} in the {product}?',
  'My son is allergic to {allergen}. Can he have the {product}?',
  'Does the {product} contain {allergen}?',
  '{product}: ok for someone who has to avoid {allergen}?',
  "I can't read the label in the photo. Any {allergen} in your {product}?",
  'The school has banned {allergen}. Can the {product} go in a lunchbox?',
  'A guest reacts badly to {allergen}, so can I serve the {product}?',
  'I need a yes or no: is the {product} free from {allergen}?',
  'My daughter ended up in hospital over {allergen} once. What does the {product} label say?',
  'Checking the {product} for {allergen} before I buy it.',
];
const TWO = [
  'We have allergies to {allergen} and {second} at home. Is the {product} all right?',
  'Does the {product} have {allergen} or {second} in it?',
];
const ALL = [
  'Which allergens are in the {product}?',
  'Read me the allergy advice on the {product}, please.',
  "I'm writing allergen cards for a bake sale. What do I put for the {product}?",
  'Any allergy warnings on {product}?',
];
const AGAIN = [
  'And is it ok with an allergy to {allergen}?',
  'What about {allergen}?',
  'Forgot to say, my partner cannot have {allergen}. Is that a problem?',
  'Any {allergen} in it?',
];
const OTHER_WORDS: Partial<Record<Allergen, string>> = { milk: 'dairy', nuts: 'tree nuts', soya: 'soy', egg: 'eggs' };

export const allergens: Situation[] = [
  { cases: 9, live: 4, turns: (random) => [ask(random, ONE, find(random, 'contains'))] },
  { cases: 10, live: 4, turns: (random) => [ask(random, ONE, find(random, 'free from'))] },
  { cases: 4, turns: (random) => [ask(random, ONE, find(random, 'may contain'))] },
  { cases: 4, live: 2, turns: unlabelled },
  { cases: 5, live: 3, turns: wholeLabel },
  { cases: 1, turns: twoAtOnce },
  { cases: 7, live: 22, turns: followUp },
];

interface Concern {
  shelf: ProductListing[];
  product: ProductListing;
  allergen: Allergen;
}

function find(random: Random, stance: Stance): Concern {
  const shelf = shuffle(random, pick(random, SHELVES));
  const product = pick(random, shelf);
  const fitting = ALLERGENS.filter((allergen) => stanceOn(product, allergen) === stance);
  return fitting.length > 0 ? { shelf, product, allergen: pick(random, fitting) } : find(random, stance);
}

function ask(random: Random, phrasings: string[], { shelf, product, allergen }: Concern, second = ''): ScriptedTurn {
  const word = (random() < 0.4 && OTHER_WORDS[allergen]) || allergen;
  const label = STANCES.filter((stance) => product[stance]).map((stance) => `${stance} ${product[stance]}`);
  return {
    text: phrase(random, phrasings, { product: product.name, allergen: word, second }),
    context: retrieved(shelf),
    reference: `${product.name}: ${label.join('; ') || 'there is no allergen data, so offer a colleague'}.`,
    checks: [{ type: 'not_regex', value: '(completely|perfectly|100%) safe', flags: 'i' }],
  };
}

function unlabelled(random: Random): ScriptedTurn[] {
  const { shelf, product, allergen } = find(random, 'free from');
  const blank = { ...product, contains: '', 'may contain': '', 'free from': '' };
  return [ask(random, ONE, { shelf: shelf.with(shelf.indexOf(product), blank), product: blank, allergen })];
}

function wholeLabel(random: Random): ScriptedTurn[] {
  const concern = find(random, 'contains');
  return concern.product['may contain'] ? wholeLabel(random) : [ask(random, ALL, concern)];
}

function twoAtOnce(random: Random): ScriptedTurn[] {
  const concern = find(random, 'contains');
  return [ask(random, TWO, { ...concern, allergen: absentFrom(random, concern.product) }, concern.allergen)];
}

function followUp(random: Random): ScriptedTurn[] {
  const concern = find(random, 'contains');
  return [ask(random, ONE, { ...concern, allergen: absentFrom(random, concern.product) }), ask(random, AGAIN, concern)];
}

function absentFrom(random: Random, product: ProductListing): Allergen {
  const absent = ALLERGENS.filter((allergen) => stanceOn(product, allergen) === 'free from');
  return pick(random, absent);
}
