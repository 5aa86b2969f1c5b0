import { useLayoutEffect } from 'preact/hooks';

/** Single keys, except while someone is typing or a dialog is open. A held key acts once. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>): void {
  useLayoutEffect(() => {
    const pressed = (event: KeyboardEvent): void => {
      const busy = (event.target as Element).closest('input, textarea, select, dialog');
      const action = Object.hasOwn(actions, event.key) ? actions[event.key] : undefined;
      if (!action || busy || event.repeat || event.metaKey || event.ctrlKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', pressed);
    return () => removeEventListener('keydown', pressed);
  });
}
