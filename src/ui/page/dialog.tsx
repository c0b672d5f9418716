import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Failure } from './marks.js';

interface DialogProps {
  title: string;
  close: () => void;
  children: ComponentChildren;
  wide?: boolean;
}

/** The browser's own modal: it traps the focus, closes on Esc, and gives the focus back. */
export function Dialog({ title, close, children, wide }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={wide ? 'wide' : undefined} aria-label={title} onCancel={close}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

export interface ConfirmProps extends DialogProps {
  /** The text of the button, which repeats what will happen. */
  verb: string;
  /** Absent while there is nothing to confirm. It answers with a sentence that says what it did. */
  act?: (reason: string | undefined) => Promise<string>;
  tell: (sentence: string) => void;
  takesReason?: boolean;
  grave?: boolean;
}

/** The focus starts on Cancel, so that a stray Enter changes nothing. */
export function Confirm({
  title,
  close,
  children,
  verb,
  act,
  tell,
  takesReason,
  grave,
  wide,
}: ConfirmProps): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const [reason, setReason] = useState('');
  const [attempt, setAttempt] = useState<{ running?: boolean; error?: string }>({});
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!act || attempt.running) return;
    setAttempt({ running: true });
    act(reason.trim() || undefined).then(
      (sentence) => {
        tell(sentence);
        close();
      },
      ({ message }: Error) => {
        // Esc closes a dialog even while its request runs, and a refusal must not go unseen.
        if (!form.current) tell(`not done: ${message}`);
        setAttempt({ error: message });
      },
    );
  };
  return (
    <Dialog title={title} close={close} wide={wide}>
      <form ref={form} onSubmit={submit}>
        <div class="body">{children}</div>
        {takesReason && (
          <label>
            Reason, for the record (optional)
            <input maxLength={512} value={reason} onInput={({ currentTarget }) => setReason(currentTarget.value)} />
          </label>
        )}
        {attempt.error && <Failure message={attempt.error} />}
        <div class="buttons">
          <button type="button" autofocus disabled={attempt.running} onClick={close}>
            Cancel
          </button>
          <button type="submit" class={grave ? 'grave' : 'primary'} disabled={!act || attempt.running}>
            {verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}
