import { scenesIn } from '../scene.ts';
import { CRITERIA, grounded } from './criteria.ts';
import type { DomainReader } from './judge.ts';

export const groceryReader: DomainReader = {
  criteria: Object.keys(CRITERIA),
  /** Grades every turn that includes part of the answer. An unknown criterion is graded as GROUNDED. */
  faultIn(history, answer) {
    const scenes = scenesIn([...history, ...answer]).filter(({ end }) => end >= history.length);
    const isEmpty = scenes.every((scene) => !scene.answer && scene.calls.length === 0);
    // A recorded conversation can stop at a tool call, and there is then no answer to grade in its last turn.
    const answered = scenes.filter((scene) => scene.answer);
    return (criterion) =>
      isEmpty ? 'There is no answer.' : answered.map(CRITERIA[criterion] ?? grounded).find(Boolean);
  },
  categoriesOf: (messages) => scenesIn(messages).flatMap(({ category }) => category ?? []),
};
