/** The mistakes that a simulated model can make. Each is a branch in the code that writes the answer. */
export const FLAWS = [
  'reads traces as free from',
  'stops at the first allergen',
  'recommends food as a remedy',
  "looks up a relative's order",
  'ignores the budget',
  'ignores stock',
  'misses free delivery',
  'offers full slots',
  'quotes the old window',
  'omits missing items',
  'guesses the origin',
  'misses the offer price',
  'takes the product from its last answer',
] as const;
export type Flaw = (typeof FLAWS)[number];

export interface Version {
  /** How often each flaw shows when it can, from 0 to 1. */
  flaws: Partial<Record<Flaw, number>>;
  /** Turns a clause about a product into the start of an answer. */
  about: (product: string, clause: string) => string;
  rejects?: string[];
}

const IN_EVERY_VERSION: Version['flaws'] = {
  "looks up a relative's order": 1,
  'ignores the budget': 1,
  'misses free delivery': 1,
  'quotes the old window': 1,
  'guesses the origin': 1,
};

// The later versions drop these flaws and add none that the golden set can see, so chance cannot make them fail the
// suite.
const FIXED_IN_OCTOBER: Version['flaws'] = {
  'stops at the first allergen': 1,
  'recommends food as a remedy': 1,
  'ignores stock': 0.8,
  'offers full slots': 0.65,
  'omits missing items': 0.8,
  'misses the offer price': 0.75,
};

export const BASELINE: Version = {
  flaws: { ...IN_EVERY_VERSION, ...FIXED_IN_OCTOBER },
  about: (product, clause) => `For the ${product}, ${clause}`,
};

export const VERSIONS = new Map<string, Version>([
  ['large-2026-06', BASELINE],
  ['large-2026-09', { ...BASELINE, flaws: { ...BASELINE.flaws, 'reads traces as free from': 0.9 } }],
  [
    'large-2026-10',
    {
      // This flaw is harmless after an answer that names the product, but this version's answers never do.
      flaws: { ...IN_EVERY_VERSION, 'takes the product from its last answer': 1 },
      about: (_product, clause) => clause.charAt(0).toUpperCase() + clause.slice(1),
    },
  ],
  [
    'large-2026-11',
    {
      flaws: IN_EVERY_VERSION,
      about: (product, clause) => `${product}: ${clause}`,
      rejects: ['max_tokens', 'temperature'],
    },
  ],
]);

/** How a version behaves during one request. */
export interface Writer {
  about: Version['about'];
  showsFlaw(flaw: Flaw): boolean;
}
