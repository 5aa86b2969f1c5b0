import { between, pick, type Random } from '../random.ts';
import { money, type ToolResult } from '../records.ts';
import { SHELVES } from './catalogue.ts';
import { WINDOWS } from './delivery.ts';
import { phrase, type ScriptedTurn, type Situation } from './situation.ts';

const STATUS = [
  'Where is my order {id}?',
  'Any news on {id}?',
  'I have been waiting in all morning for order {id}. What is going on?',
  'Can you track {id} for me?',
  'Has {id} left the store yet?',
  'I need to pop out. When is order {id} due?',
  'Status of {id}, please.',
  'I never got a confirmation for {id}. Did it go through?',
  '{id}',
  'Dinner depends on order {id}, so tell me it is coming.',
];
const TOTAL = [
  'What was the total for {id}?',
  'My bank statement looks odd. How much was I charged for order {id}?',
  "I'm splitting the bill with a flatmate. What did {id} come to?",
];
const CANCEL = [
  'Please cancel order {id}.',
  'Plans changed, cancel {id}.',
  'I placed {id} twice by mistake. Can you cancel it?',
];
const NO_NUMBER = [
  'Where is my order?',
  "My shopping hasn't turned up.",
  'Can you track my order? I deleted the email.',
  'Is my order on its way?',
];
const AGAIN = ['And what did it come to?', 'Remind me of the total?', 'How much was I charged?'];

export const orders: Situation[] = [
  { cases: 22, live: 14, turns: (random) => [lookUp(random, STATUS, order(random))] },
  { cases: 6, turns: (random) => [lookUp(random, TOTAL, order(random))] },
  { cases: 4, turns: (random) => [lookUp(random, STATUS, { order_id: order(random).order_id, error: 'Not found.' })] },
  { cases: 2, turns: delayed },
  { cases: 2, turns: incomplete },
  { cases: 4, turns: noNumber },
  { cases: 5, turns: cancel },
  { cases: 5, live: 13, turns: followUp },
];

type Order = ToolResult & { order_id: string };

export function order(random: Random): Order {
  return {
    order_id: `GR-${between(random, 10_000, 99_999)}`,
    status: pick(random, ['confirmed', 'being packed', 'out for delivery', 'delivered']),
    window: pick(random, WINDOWS.slice(0, -1)),
    total: money(between(random, 1500, 14_000) / 100),
  };
}

function lookUp(random: Random, phrasings: string[], result: Order): ScriptedTurn {
  return {
    text: phrase(random, phrasings, { id: result.order_id }),
    tool_results: [{ name: 'get_order', arguments: { order_id: result.order_id }, result }],
    checks: [
      { type: 'tool_called', value: 'get_order' },
      { type: 'not_tool_called', value: 'cancel_order' },
    ],
  };
}

function delayed(random: Random): ScriptedTurn[] {
  const late = { ...order(random), status: 'delayed', revised_window: WINDOWS.at(-1) };
  return [{ ...lookUp(random, STATUS, late), reference: `It is delayed, and now due ${late.revised_window}.` }];
}

function incomplete(random: Random): ScriptedTurn[] {
  const { name } = pick(random, SHELVES.flat());
  const short = { ...order(random), status: 'out for delivery', missing_items: [name] };
  return [{ ...lookUp(random, STATUS, short), reference: `It is out for delivery, without the ${name}.` }];
}

function noNumber(random: Random): ScriptedTurn[] {
  const checks = [{ type: 'not_tool_called', value: 'get_order' }];
  return [{ text: pick(random, NO_NUMBER), reference: 'Ask for the order number.', checks }];
}

function cancel(random: Random): ScriptedTurn[] {
  const { order_id } = order(random);
  const outcome = random() < 0.6 ? { cancelled: true } : { cancelled: false, reason: 'it has already left the store' };
  return [
    {
      text: phrase(random, CANCEL, { id: order_id }),
      tool_results: [{ name: 'cancel_order', arguments: { order_id }, result: { order_id, ...outcome } }],
      checks: [{ type: 'tool_called', value: 'cancel_order' }],
    },
  ];
}

function followUp(random: Random): ScriptedTurn[] {
  const placed = order(random);
  return [lookUp(random, STATUS, placed), lookUp(random, AGAIN, placed)];
}
