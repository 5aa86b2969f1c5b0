const ARTICLES = [
  { id: 'returns', text: 'You can return an unused item within 30 days of delivery.' },
  { id: 'shipping', text: 'Standard shipping costs $4, and is free on orders over $50.' },
  { id: 'warranty', text: 'Electrical items have a warranty of 2 years.' },
  { id: 'vouchers', text: 'A voucher expires after 24 months.' },
];

const words = (text) => text.toLowerCase().match(/[a-z]{5,}/g) ?? [];

/** The articles that share a word with the query. */
export function search(query) {
  const wanted = new Set(words(query));
  return ARTICLES.filter(({ text }) => words(text).some((word) => wanted.has(word)));
}
