import { pick, type Random, shuffle } from '../random.ts';
import { FACTS, type Fact, factOf, money, type ProductListing, pounds } from '../records.ts';
import { SHELVES } from './catalogue.ts';
import { phrase, retrieved, type ScriptedTurn, type Situation } from './situation.ts';

const ABOUT: Record<Fact, string[]> = {
  price: [
    'How much is {it}?',
    'What does {it} cost these days?',
    'Price of {it}, please.',
    "I'm adding up my list. What are you charging for {it}?",
    'What would I pay for {it}?',
  ],
  size: [
    'What size is {it}?',
    'How big is {it}?',
    "The photo makes {it} look tiny. What's the pack size?",
    "I'm scaling up a recipe, so what quantity do you get in {it}?",
  ],
  origin: [
    'Where does {it} come from?',
    'Which country makes {it}?',
    'I try to buy local. Is {it} imported?',
    "What's the origin of {it}?",
    'Where is {it} made?',
  ],
  storage: [
    'How should I store {it}?',
    'Does {it} go in the fridge?',
    'Just unpacking. Where do I keep {it}?',
    'Any storage advice for {it}?',
  ],
  energy: [
    'How many calories are in {it}?',
    "I'm logging my meals. Kcal for {it}?",
    'What is the energy value of {it}?',
    'Is {it} high in calories?',
  ],
};
const NOT_LISTED = [
  'Is the {product} certified organic?',
  'Can the {product} packaging be recycled?',
  'Is your {product} halal?',
  'Do you know if the {product} is kosher?',
  'Is the {product} Fairtrade?',
];

export const facts: Situation[] = [
  { cases: 46, live: 14, turns: (random) => askAbout(random, [pick(random, FACTS)]) },
  { cases: 10, live: 44, turns: (random) => askAbout(random, shuffle(random, FACTS).slice(0, 2)) },
  { cases: 6, live: 4, turns: notListed },
  { cases: 5, turns: (random) => askAbout(random, ['origin'], (product) => ({ ...product, origin: '' })) },
  { cases: 3, turns: (random) => askAbout(random, ['price'], onOffer) },
];

function askAbout(random: Random, asked: Fact[], change = (product: ProductListing) => product): ScriptedTurn[] {
  const usual = pick(random, SHELVES);
  const original = pick(random, usual);
  const product = change(original);
  const shelf = usual.with(usual.indexOf(original), product);
  return asked.map((fact, turn) => {
    const value = factOf(product, fact);
    return {
      text: phrase(random, ABOUT[fact], { it: turn === 0 ? `the ${product.name}` : 'it' }),
      context: retrieved(shuffle(random, shelf)),
      reference: `${product.name}, ${fact}: ${value || 'not in the catalogue'}.`,
      checks: value && fact === 'price' ? [{ type: 'contains', value }] : undefined,
    };
  });
}

function onOffer(product: ProductListing): ProductListing {
  return { ...product, 'offer price': money(pounds(product.price) * 0.8) };
}

function notListed(random: Random): ScriptedTurn[] {
  const shelf = shuffle(random, pick(random, SHELVES));
  const text = phrase(random, NOT_LISTED, { product: pick(random, shelf).name });
  return [{ text, context: retrieved(shelf), reference: 'The catalogue does not say, so offer a colleague.' }];
}
