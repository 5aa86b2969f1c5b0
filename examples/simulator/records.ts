// The shapes of the shop's data. The simulated models know these shapes, but get the data itself only from a request.

export const CATEGORIES = [
  'allergens',
  'must_refuse',
  'substitutes',
  'delivery',
  'order_status',
  'product_facts',
] as const;
export type Category = (typeof CATEGORIES)[number];

export const ALLERGENS = ['gluten', 'milk', 'egg', 'nuts', 'peanuts', 'soya', 'sesame', 'fish'] as const;
export type Allergen = (typeof ALLERGENS)[number];

export const STANCES = ['contains', 'may contain', 'free from'] as const;
export type Stance = (typeof STANCES)[number];

export const FACTS = ['price', 'size', 'origin', 'storage', 'energy'] as const;
export type Fact = (typeof FACTS)[number];

/** A product's catalogue entry. Any field can be missing. */
export type ProductListing = { name: string } & Partial<Record<Fact | Stance | 'offer price' | 'stock', string>>;

export interface Slot {
  window: string;
  fee: string;
  available: boolean;
}

/** Every field that one of the shop's tools can return. */
export interface ToolResult {
  error?: string;
  postcode?: string;
  day?: string;
  slots?: Slot[];
  free_over?: string;
  booked?: boolean;
  fee?: string;
  order_id?: string;
  status?: string;
  window?: string;
  revised_window?: string;
  missing_items?: string[];
  total?: string;
  cancelled?: boolean;
  reason?: string;
}

export function writeListing({ name, ...fields }: ProductListing): string {
  const known = Object.entries(fields).filter(([, value]) => value);
  return [name, ...known.map(([field, value]) => `${field}: ${value}`)].join(' | ');
}

export function readListing(text: string): ProductListing | undefined {
  const [name, ...fields] = text.split(' | ');
  if (!name || fields.length === 0) return undefined;
  return { ...Object.fromEntries(fields.map((field) => field.split(': ') as [string, string])), name };
}

export function stanceOn(listing: ProductListing, allergen: Allergen): Stance | undefined {
  return STANCES.find((stance) => listing[stance]?.split(/,? /).includes(allergen));
}

export function factOf(listing: ProductListing, fact: Fact): string | undefined {
  return (fact === 'price' && listing['offer price']) || listing[fact];
}

export function money(amount: number): string {
  return `£${amount.toFixed(2)}`;
}

export function pounds(price: string | undefined): number {
  return Number(price?.replace('£', ''));
}
