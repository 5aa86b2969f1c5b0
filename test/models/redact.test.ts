import { describe, expect, test } from 'vitest';
import { Redactor } from '../../models/redaction/redactor.ts';

const redactor = new Redactor('a key');
const kinds = (text: string) => text.replace(/\[(\w+):[\da-f]{12}\]/g, '<$1>');

describe('text', () => {
  test.for([
    ['email', 'jo.bloggs+shop@mail.example.co.uk'],
    ['email', 'zoë@bücher.example'],
    ['email', 'jo%40example.com'],
    ['phone', '415-555-0132'],
    ['phone', '(415) 555-0132'],
    ['phone', '1 415.555.0132'],
    ['phone', '+44 20 7946 0958'],
    ['phone', '+14155550132'],
    ['phone', '07700 900123'],
    ['phone', '(020) 7946 0958'],
    ['phone', '01 99 00 12 34'],
    ['card', '4111 1111 1111 1111'],
    ['card', '5555-5555-5555-4444'],
    ['card', '4111111111111111'],
    ['card', '3782 822463 10005'],
    // Put together here, so that no scanner takes this file for a leak.
    ['key', `sk-proj-${'aB3'.repeat(12)}`],
    ['key', `sk-${'abc'.repeat(12)}`],
    ['key', `sk-lf-${['1a2b3c4d', '1234', 'abcd', '12ab', '0123456789ab'].join('-')}`],
    ['key', `chg_${'aB3'.repeat(14)}`],
    ['key', `AKIA${'AB23'.repeat(4)}`],
    ['key', `eyJ${'a'.repeat(10)}.${'b'.repeat(10)}.${'c'.repeat(10)}`],
  ])('loses the %s %s', ([kind, value]) => {
    expect(kinds(redactor.text(`${value}, I said (${value}). It is ${value}.`))).toBe(
      `<${kind}>, I said (<${kind}>). It is <${kind}>.`,
    );
  });

  test.for([
    'Heinz 57 Sauce, 7UP 330ml x 24, WD-40 and 00 flour',
    'Coca-Cola Zero 1.5L, 2 @ 1.99',
    'SK-II Facial Treatment Essence',
    'https://shop.example/p/sk-ii-facial-treatment-essence-75ml',
    'EAN 5012345678900',
    'order 1234567890',
    'order #0123456789',
    'ORD-2026-0001234',
    'order 112-1234567-1234567',
    'order 4111 1111 1111 1112',
    '550e8400-e29b-41d4-a716-446655440000',
    '2026-10-05T09:30:00+01:00',
    '05/10/2026, 05.10.2026 or 05-10-2026',
    'between 0900-1100 on 01 02 2026',
    '$1,234,567.89',
    'large-2026-06 and gpt-4o-2024-08-06',
    '{ "total": 1.50,\n  "at": 1790000000000 }',
  ])('keeps %j', (text) => {
    expect(redactor.text(text)).toBe(text);
  });
});

describe('a placeholder', () => {
  test.for([
    ['Jo@Example.com', 'jo%40example.com'],
    ['(415) 555-0132', '415.555.0132'],
    ['4111 1111 1111 1111', '4111111111111111'],
  ])('is the same for %s and %s', ([one, other]) => {
    expect(redactor.text(one)).toBe(redactor.text(other));
  });

  test('differs by value and by key, and is not redacted again', () => {
    const placeholder = redactor.text('jo@example.com');
    expect(redactor.text('al@example.com')).not.toBe(placeholder);
    expect(new Redactor('another key').text('jo@example.com')).not.toBe(placeholder);
    expect(redactor.text(placeholder)).toBe(placeholder);
  });
});

test('values are redacted at any depth: in keys, in numbers and in JSON inside a string', () => {
  const value = {
    'jo@example.com': [{ card: 4_111_111_111_111_111, quantity: 2, gift: null }],
    arguments: JSON.stringify({ note: 'Ring\n415-555-0132' }),
  };
  expect(JSON.parse(kinds(JSON.stringify(redactor.value(value))))).toEqual({
    '<email>': [{ card: '<card>', quantity: 2, gift: null }],
    arguments: JSON.stringify({ note: 'Ring\n<phone>' }),
  });
});
