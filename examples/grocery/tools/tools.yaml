- name: get_order
  description: The status, delivery window, total and missing items of one of the customer's orders.
  effect: read
  url: http://localhost:3000/tools/get_order
  parameters:
    type: object
    required: [order_id]
    properties:
      order_id: { type: string, description: "Such as GR-12345" }

- name: get_delivery_slots
  description: One day's delivery slots and fees for a postcode, and the basket value above which delivery is free.
  effect: read
  url: http://localhost:3000/tools/get_delivery_slots
  parameters:
    type: object
    required: [postcode, day]
    properties:
      postcode: { type: string, description: "In capitals, such as ZZ1 2AB" }
      day: { type: string, description: "today, tomorrow, or a weekday such as Monday" }

- name: book_slot
  description: Books a delivery slot.
  effect: write
  parameters:
    type: object
    required: [postcode, day, window]
    properties:
      postcode: { type: string, description: "In capitals, such as ZZ1 2AB" }
      day: { type: string, description: "today, tomorrow, or a weekday such as Monday" }
      window: { type: string, description: "Such as 08:00-10:00" }

- name: cancel_order
  description: Cancels one of the customer's orders, unless it has left the store.
  effect: write
  parameters:
    type: object
    required: [order_id]
    properties:
      order_id: { type: string, description: "Such as GR-12345" }
