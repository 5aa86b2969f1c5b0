import { familyOf, pinOf } from '../../providers/pins.ts';
import { InputError } from '../../util/errors.ts';
import { modelConfigOf, type Suite } from '../schema/suite.ts';

/** Throws unless each name is pinned to one model version. Returns warnings about the names that it accepts. */
export function requirePinned({ models }: Pick<Suite, 'models'>, names: (string | undefined)[]): string[] {
  const refusals: string[] = [];
  const warnings: string[] = [];
  for (const name of new Set(names.flatMap((name) => name ?? []))) {
    const { listed, provider } = modelConfigOf(models, name);
    const { pin, warning } = pinOf(name, { kind: provider.kind, upgrade: listed?.upgrade });
    if (pin === 'alias') {
      refusals.push(
        `${name} is an alias: its provider moves it to new versions with no gate. Name an exact version instead.`,
      );
    } else if (pin === 'unknown' && !listed?.pinned) {
      refusals.push(
        `${name} has no date or version, so it may be an alias. Name an exact version, or attest it in config/models.yaml: models: { "${name}": { pinned: "why it cannot change" } }`,
      );
    } else if (warning && !listed?.pinned) warnings.push(`${name} ${warning}.`);
  }
  if (refusals.length > 0) throw new InputError(refusals.join('\n'));
  return warnings;
}

export function selfPreferenceWarnings(judge: string | undefined, models: string[]): string[] {
  const sameFamily = judge ? [...new Set(models)].filter((model) => familyOf(model) === familyOf(judge)) : [];
  return sameFamily.length === 0
    ? []
    : [`The judge, ${judge}, is of the same family as ${sameFamily.join(' and ')}, and may favour those answers.`];
}
