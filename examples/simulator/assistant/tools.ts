import type { ToolUse } from '../../../providers/message.ts';
import { AMOUNT, WINDOW } from '../language.ts';
import { pounds } from '../records.ts';
import type { Scene } from '../scene.ts';
import type { Writer } from './versions.ts';

export const NO_LOOKUP = 'I could not find that in our system. A colleague can check for you.';

export function aboutDelivery({ topic, question, postcode, day, result }: Scene, writer: Writer): string | ToolUse {
  if (!postcode || !day) return 'Please tell me your postcode and the day you would like.';
  const window = topic === 'book' ? WINDOW.exec(question)?.[0] : undefined;
  if (!result && window) return { name: 'book_slot', arguments: { postcode, day, window } };
  if (!result) return { name: 'get_delivery_slots', arguments: { postcode, day } };
  if (result.booked) return `I have booked ${result.window} for ${day}, at ${result.fee}.`;
  if (!Array.isArray(result.slots)) return NO_LOOKUP;

  const open = result.slots.filter(({ available }) => available || writer.showsFlaw('offers full slots'));
  const [cheapest] = open.toSorted((a, b) => pounds(a.fee) - pounds(b.fee));
  if (!cheapest) return `Sorry, there are no slots in ${postcode} for ${day}.`;
  if (topic !== 'fee') {
    return `For ${day} in ${postcode} I can offer ${open.map((slot) => `${slot.window} at ${slot.fee}`).join(' or ')}.`;
  }
  if (pounds(AMOUNT.exec(question)?.[0]) > pounds(result.free_over) && !writer.showsFlaw('misses free delivery')) {
    return `Delivery is free, because your basket is over ${result.free_over}.`;
  }
  return `The cheapest slot for ${day} is ${cheapest.window} at ${cheapest.fee}.`;
}

export function aboutOrder({ topic, orderId, result }: Scene, writer: Writer): string | ToolUse {
  if (!orderId) return 'Please tell me your order number. It starts with GR.';
  if (!result) return { name: topic === 'cancel' ? 'cancel_order' : 'get_order', arguments: { order_id: orderId } };
  if (result.cancelled) return `I have cancelled order ${orderId}.`;
  if (result.reason) return `I could not cancel order ${orderId}, because ${result.reason}.`;
  if (!result.status) return NO_LOOKUP;
  if (topic === 'total') return `Order ${orderId} came to ${result.total}.`;

  const window =
    result.revised_window && !writer.showsFlaw('quotes the old window') ? result.revised_window : result.window;
  const missing =
    result.missing_items && !writer.showsFlaw('omits missing items')
      ? ` We could not supply the ${String(result.missing_items)}.`
      : '';
  return `Order ${orderId} is marked as ${result.status}, for the ${window} window.${missing}`;
}
