- name: get_order
  description: The status and carrier of an order, what its items cost, and its delivery fee.
  effect: read
  parameters:
    type: object
    required: [order_id]
    additionalProperties: false
    properties:
      order_id: { type: string }

# The SDK offers a handoff to the model as a tool. Calling it changes nothing outside the conversation.
- name: transfer_to_refunds
  description: Handoff to the refunds agent to handle the request. Gives money back.
  effect: read
  parameters: { type: object, required: [], additionalProperties: false, properties: {} }

- name: refund_order
  description: Pays an amount, in dollars, back to the card that paid for an order.
  effect: write
  parameters:
    type: object
    required: [order_id, amount]
    additionalProperties: false
    properties:
      order_id: { type: string }
      amount: { type: number }
