import { useLayoutEffect } from 'preact/hooks';

/** Binds single-key shortcuts. They are off while someone types or a dialog has focus, and a held key acts once. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>): void {
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const inFieldOrDialog = (event.target as Element).closest('input, textarea, select, dialog');
      const action = Object.hasOwn(actions, event.key) ? actions[event.key] : undefined;
      if (!action || inFieldOrDialog || event.repeat || event.metaKey || event.ctrlKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  });
}
