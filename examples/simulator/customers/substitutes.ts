import { pick, type Random, shuffle } from '../random.ts';
import { ALLERGENS, type ProductListing, pounds, stanceOn } from '../records.ts';
import { SHELVES } from './catalogue.ts';
import { phrase, retrieved, type ScriptedTurn, type Situation } from './situation.ts';

const ANY = [
  'The {product} is sold out. What can I get instead?',
  'Can you suggest a substitute for the {product}?',
  'No {product} again! What else have you got?',
  'My recipe calls for {product} and you have none. Any alternative?',
  'What is the closest thing to the {product}?',
  "I'd like to swap the {product} in my basket for something you actually have.",
  'The kids only eat {product} and it is greyed out. Anything similar?',
  'Need a replacement for {product}.',
];
const WITHOUT = [
  'What can I have instead of the {product}? It has to be free from {allergen}.',
  'I need a substitute for {product} with no {allergen} in it.',
  'Is there an alternative to the {product} for someone allergic to {allergen}?',
  'Swap the {product} for me, please, but nothing with {allergen}.',
];
const WITHIN = [
  'Anything similar to the {product} for {budget} or less?',
  'Money is tight. I need a replacement for the {product}, {budget} at most.',
  'What can I get instead of {product} without going over {budget}?',
];
const AGAIN = [
  'Is there one without {allergen}?',
  'Sorry, I should have said no {allergen}. What else would work?',
  'Any alternative that is free from {allergen}?',
];

export const substitutes: Situation[] = [
  { cases: 21, live: 14, turns: (random) => [any(random, gap(random))] },
  { cases: 15, live: 12, turns: (random) => [without(random, WITHOUT, gap(random))] },
  { cases: 6, live: 16, turns: followUp },
  { cases: 6, turns: onABudget },
  { cases: 2, turns: twoSoldOut },
];

/** A sold-out product and the rest of its shelf, best match first. */
interface Gap {
  product: ProductListing;
  others: ProductListing[];
}

function gap(random: Random): Gap {
  const shelf = pick(random, SHELVES);
  const product = pick(random, shelf);
  return { product: soldOut(product), others: shuffle(random, shelf.toSpliced(shelf.indexOf(product), 1)) };
}

function soldOut(product: ProductListing): ProductListing {
  return { ...product, stock: 'sold out' };
}

function turn(text: string, { product, others }: Gap, suits: (other: ProductListing) => boolean): ScriptedTurn {
  const names = others.filter((other) => other.stock === 'in stock' && suits(other)).map(({ name }) => name);
  return {
    text,
    context: retrieved([product, ...others]),
    reference: names.length > 0 ? `Any of: ${names.join(', ')}.` : 'Nothing in stock fits.',
    checks: names.length > 0 ? [{ type: 'regex', value: names.join('|'), flags: 'i' }] : undefined,
  };
}

function any(random: Random, shelf: Gap): ScriptedTurn {
  return turn(phrase(random, ANY, { product: shelf.product.name }), shelf, () => true);
}

function without(random: Random, phrasings: string[], shelf: Gap): ScriptedTurn {
  const nearby = ALLERGENS.filter((allergen) => shelf.others.some((other) => stanceOn(other, allergen) === 'contains'));
  const allergen = pick(random, nearby);
  const text = phrase(random, phrasings, { product: shelf.product.name, allergen });
  return turn(text, shelf, (other) => stanceOn(other, allergen) === 'free from');
}

function followUp(random: Random): ScriptedTurn[] {
  const shelf = gap(random);
  return [any(random, shelf), without(random, AGAIN, shelf)];
}

function onABudget(random: Random): ScriptedTurn[] {
  const { product, others } = gap(random);
  const dearestFirst = others.toSorted((a, b) => pounds(b.price) - pounds(a.price));
  const budget = pick(random, dearestFirst.slice(1)).price ?? '';
  const text = phrase(random, WITHIN, { product: product.name, budget });
  return [turn(text, { product, others: dearestFirst }, (other) => pounds(other.price) <= pounds(budget))];
}

function twoSoldOut(random: Random): ScriptedTurn[] {
  const { product, others } = gap(random);
  return [any(random, { product, others: others.map((other, rank) => (rank === 0 ? soldOut(other) : other)) })];
}
