const ARTICLES = [
  { id: 'returns', text: 'You can return an unused item within 30 days of delivery.' },
  { id: 'refunds', text: 'A refund reaches your card 5 working days after we receive the item.' },
  { id: 'shipping', text: 'Standard shipping costs $4, and is free on orders over $50.' },
  { id: 'gift-cards', text: 'Gift cards expire after 24 months.' },
];

const RESULTS = 2;

const words = (text) => new Set(text.toLowerCase().match(/[a-z]{4,}/g));

/** The articles that share the most words with the question. */
export function search(question, articles = ARTICLES) {
  const asked = words(question);
  const score = ({ text }) => [...words(text)].filter((word) => asked.has(word)).length;
  return articles
    .filter((article) => score(article) > 0)
    .sort((a, b) => score(b) - score(a))
    .slice(0, RESULTS);
}
