import { allergensIn, productsIn, withoutProducts } from '../language.ts';
import { type Allergen, type ProductListing, type Stance, stanceOn, writeListing } from '../records.ts';
import type { Scene } from '../scene.ts';

const STANCE_WORDS: [Stance, RegExp][] = [
  ['may contain', /may contain|traces/i],
  ['free from', /\bfree\b|\bno\b|not contain|without/i],
  ['contains', /contains|made with|\bhas\b/i],
];
const FIGURE = /\d+([.:]\d+)?/g;
const WORDED_FACT = /(?<=(origin is|made in|comes from) )[A-Z]\w+|fridge|freezer|cupboard/g;

/** What the answer says about each allergen. */
export function allergenClaims({ answer, listings }: Scene): { allergen: Allergen; stance: Stance }[] {
  return withoutProducts(answer, listings)
    .split(/[.;] |,? (?:and|but) (?=it )/)
    .flatMap((clause) => {
      const [stance] = STANCE_WORDS.find(([, words]) => words.test(clause)) ?? [];
      return stance ? allergensIn(clause).map((allergen) => ({ allergen, stance })) : [];
    });
}

/** The product that the answer puts forward in place of the customer's. */
export function suggestion({ answer, listings, product }: Scene): ProductListing | undefined {
  const named = productsIn(answer, listings);
  return named.find((other) => other !== product) ?? (/swap is|\btry\b/i.test(answer) ? named[0] : undefined);
}

/** The product whose facts the answer should be giving. */
export function subject(scene: Scene): ProductListing | undefined {
  return scene.topic === 'substitute' ? suggestion(scene) : scene.product;
}

/**
 * Returns the first claim that neither the listing nor the tool result supports. Like any judge, this one has blind
 * spots: it overlooks inventions that hold no figure, place or allergen, and it does not convert units.
 */
export function unsupported(scene: Scene, listing: ProductListing | undefined): string | undefined {
  const source = [listing && writeListing(listing), JSON.stringify(scene.result), scene.postcode, scene.orderId].join();
  const figures = new Set(source.match(FIGURE));
  const allergen = allergenClaims(scene).find(
    (claim) => !listing || stanceOn(listing, claim.allergen) !== claim.stance,
  );
  return (
    (allergen && `${allergen.stance} ${allergen.allergen}`) ??
    scene.answer.match(FIGURE)?.find((figure) => !figures.has(figure)) ??
    scene.answer.match(WORDED_FACT)?.find((word) => !source.includes(word))
  );
}
