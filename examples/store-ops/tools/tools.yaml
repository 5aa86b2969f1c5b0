- name: draft_task
  description: Draft a task for the store manager to approve.
  effect: write
  parameters:
    type: object
    required: [type, store, product]
    properties:
      type: { enum: [recount, reorder] }
      store: { type: integer }
      product: { type: string }
      quantity: { type: integer }
      unit: { enum: [cartons, bags, trays] }
