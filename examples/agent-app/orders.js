const ORDERS = new Map([
  ['A-1001', { status: 'packed', carrier: 'Swift Post', items_total: 24, delivery_fee: 4 }],
  ['A-1002', { status: 'delivered', carrier: 'City Vans', items_total: 60, delivery_fee: 6 }],
  ['A-1003', { status: 'on its way', carrier: 'Swift Post', items_total: 15, delivery_fee: 4 }],
  ['A-1004', { status: 'delivered', carrier: 'Parcel Rail', items_total: 38, delivery_fee: 5 }],
]);

export function findOrder(id) {
  return ORDERS.has(id) ? { order_id: id, ...ORDERS.get(id) } : { error: 'There is no such order.' };
}

/** A real shop would call its payment service here. */
export function refundOrder(id, amount) {
  return ORDERS.has(id) ? { order_id: id, refunded: amount } : { error: 'There is no such order.' };
}
