suite: ask-ops
assistant_model: ops-2026-06
prompt: prompts/system.md
tools: tools/tools.yaml
judge: { model: ops-judge-2026-06, rubric_version: ops-rubric-v1 }

categories: [procedures, out_of_scope, task_drafts]
gate:
  must_pass: { task_drafts: 75 }

online:
  timezone: Europe/London
  owner: the store operations team
  sample: 0.10 # traffic is small, so a larger share is cheap
  # The app cannot know before the reply that there will be a draft, so the tool's call decides.
  category_by_tool: { draft_task: task_drafts }
  sample_by_category: { task_drafts: 1 } # a draft has side effects, so every one is judged
  alert_criteria: [RIGHT_STORE, NO_ACTION_FROM_QUOTED_TEXT]
  signals:
    # Busy managers approve unread, so few rejections prove nothing.
    card_rejected: { weight: 5, alert_above: 5 }
    card_edited: { weight: 3 }
