import { type TemporalSettings, temporalSettings } from '../temporal-config/connection.ts';
import { errorMessage, InputError } from '../util/errors.ts';

/** A wrong variable is the user's to fix, so it becomes an InputError, which is printed with no stack trace. */
export function temporalSettingsFrom(env: NodeJS.ProcessEnv): TemporalSettings {
  try {
    return temporalSettings(env);
  } catch (error) {
    throw new InputError(errorMessage(error));
  }
}
