import { createInterface } from 'node:readline/promises';
import { ModelName } from '../../project/schema/config.ts';
import { InputError } from '../../util/errors.ts';
import { printStderr } from '../output.ts';
import { modelOfAnswer, type Offer, offerLines } from './offer.ts';

const ROLES = { model: 'does production run', judge: 'should grade its answers' };
const FLAGS = { model: '--model MODEL, the one that production runs', judge: '--judge MODEL, the one that grades' };

type Role = keyof typeof ROLES;
export type ChosenModels = Record<Role, string>;

/** Asks for each model that no flag gave. With nobody to ask, it throws an error that says what to pass. */
export async function askForModels(given: Partial<ChosenModels>, offer: Offer): Promise<ChosenModels> {
  // Some CI jobs have a terminal, and nobody at it.
  if (!process.stdin.isTTY || !process.stderr.isTTY || process.env.CI) {
    const flags = (['model', 'judge'] as const).flatMap((role) => (given[role] ? [] : FLAGS[role]));
    throw new InputError(
      [`Nothing was written. Pass ${flags.join(', and ')}.`, ...offerLines(offer, false)].join('\n'),
    );
  }

  printStderr(offerLines(offer, true).join('\n'));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Unlike `question`, the iterator keeps lines that are pasted together, and ends on Ctrl-C or Ctrl-D.
  const lines = terminal[Symbol.asyncIterator]();
  const ask = async (role: Role): Promise<string> => {
    terminal.setPrompt(`Which model ${ROLES[role]}? Give its ${offer.models.length > 0 ? 'number or ' : ''}name: `);
    terminal.prompt();
    const line = await lines.next();
    if (line.done) throw new InputError('\nNothing was written.');
    return ModelName.safeParse(modelOfAnswer(offer, line.value.trim())).data ?? ask(role);
  };
  try {
    return { model: given.model ?? (await ask('model')), judge: given.judge ?? (await ask('judge')) };
  } finally {
    terminal.close();
  }
}
