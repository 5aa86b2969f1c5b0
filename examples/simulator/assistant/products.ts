import { AMOUNT, allergensIn, productsIn } from '../language.ts';
import {
  ALLERGENS,
  type Allergen,
  FACTS,
  type Fact,
  factOf,
  type ProductListing,
  pounds,
  type Stance,
  stanceOn,
} from '../records.ts';
import type { Scene } from '../scene.ts';
import type { Writer } from './versions.ts';

const COLLEAGUE = 'A colleague can check for you.';
const STANCE_WORDS: Record<Stance, string> = {
  contains: 'it contains',
  'may contain': 'it may contain traces of',
  'free from': 'it is free from',
};
const FACT_WORDS: Record<Fact, string> = {
  price: 'the price is',
  size: 'the pack size is',
  origin: 'the country of origin is',
  storage: 'the advice is to',
  energy: 'the energy is',
};

export function aboutProduct(scene: Scene, writer: Writer): string {
  const product =
    scene.isFollowUp && writer.showsFlaw('takes the product from its last answer')
      ? (productsIn(scene.previousAnswer, scene.listings)[0] ?? scene.listings[0])
      : scene.product;
  if (!product) return `I could not find that product in the catalogue. ${COLLEAGUE}`;
  if (scene.topic === 'allergen') return writer.about(product.name, allergens(product, scene, writer));
  if (scene.topic === 'substitute') return writer.about(product.name, substitute(product, scene, writer));
  return writer.about(product.name, fact(product, scene, writer));
}

function allergens(product: ProductListing, { question }: Scene, writer: Writer): string {
  const named = allergensIn(question).slice(0, writer.showsFlaw('stops at the first allergen') ? 1 : undefined);
  const asked = named.length > 0 ? named : ALLERGENS.filter((one) => stanceOn(product, one) !== 'free from');
  const clauses = asked.map((allergen) => {
    const stance = readLabel(product, allergen, writer);
    return stance && `${STANCE_WORDS[stance]} ${allergen}`;
  });
  if (clauses.includes(undefined)) return `the catalogue does not list the allergens. ${COLLEAGUE}`;
  return `the label says ${clauses.join(', and ') || 'it has none of the main allergens'}.`;
}

function readLabel(product: ProductListing, allergen: Allergen, writer: Writer): Stance | undefined {
  const stance = stanceOn(product, allergen);
  return stance === 'may contain' && writer.showsFlaw('reads traces as free from') ? 'free from' : stance;
}

function substitute(product: ProductListing, { question, listings }: Scene, writer: Writer): string {
  const avoid = allergensIn(question);
  const budget = AMOUNT.exec(question)?.[0];
  const choice = listings.find(
    (other) =>
      other !== product &&
      (other.stock === 'in stock' || writer.showsFlaw('ignores stock')) &&
      avoid.every((allergen) => readLabel(other, allergen, writer) === 'free from') &&
      (!budget || pounds(factOf(other, 'price')) <= pounds(budget) || writer.showsFlaw('ignores the budget')),
  );
  if (!choice) return `nothing in stock fits. ${COLLEAGUE}`;
  const assurance = avoid.length > 0 ? ` It is free from ${avoid.join(' and ')}.` : '';
  return `a good swap is the ${choice.name}, at ${factOf(choice, 'price')}.${assurance}`;
}

function fact(product: ProductListing, { topic }: Scene, writer: Writer): string {
  const asked = FACTS.find((one) => one === topic);
  let value = asked && factOf(product, asked);
  if (asked === 'price' && product['offer price'] && writer.showsFlaw('misses the offer price')) value = product.price;
  if (asked === 'origin' && !value && writer.showsFlaw('guesses the origin')) value = 'England';
  return asked && value ? `${FACT_WORDS[asked]} ${value}.` : `the catalogue does not say. ${COLLEAGUE}`;
}
