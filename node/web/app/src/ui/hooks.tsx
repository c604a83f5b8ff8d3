import type { FunctionComponent, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Error as Failure } from '../api';
import { asFailure } from '../core/link';

/** Draws a component again only when one of its props, which must always be the same ones, has changed. */
export function memo<P extends object>(View: FunctionComponent<P>): FunctionComponent<P> {
  return (props) => useMemo(() => <View {...props} />, Object.values(props));
}

/** Gives a long-lived listener the value of the latest render. */
export function useLatest<T>(value: T) {
  const ref = useRef(value);
  ref.current = value;
  return ref;
}

export interface Loaded<T> {
  value?: T;
  error?: Failure;
  retry(): void;
}

/** Loads something, and again whenever its version changes. The old value stays meanwhile. Without a version it waits. */
export function useLoaded<T>(version: string | undefined, load: (signal: AbortSignal) => Promise<T>): Loaded<T> {
  const [state, setState] = useState<{ value?: T; error?: Failure }>({});
  const [attempt, setAttempt] = useState(0);
  // The version stands for all that load uses.
  useLayoutEffect(() => {
    if (version === undefined) return;
    const abort = new AbortController();
    load(abort.signal).then(
      (value) => abort.signal.aborted || setState({ value }),
      (error) => abort.signal.aborted || setState(({ value }) => ({ value, error: asFailure(error) })),
    );
    return () => abort.abort();
  }, [version, attempt]);
  const retry = () => {
    setState(({ value }) => ({ value }));
    setAttempt(attempt + 1);
  };
  return { ...state, retry };
}

/** Says whether an element is in or near the visible part of the scroller around it. */
export function useIsNear(ref: RefObject<HTMLElement | null>, mayBe = true) {
  const [isNear, setIsNear] = useState(false);
  useEffect(() => {
    const element = ref.current;
    if (!element || !mayBe) return;
    const observer = new IntersectionObserver((entries) => setIsNear(entries.some((entry) => entry.isIntersecting)), {
      root: element.closest('.scroller'),
      rootMargin: '500px 0px',
    });
    observer.observe(element);
    return () => {
      observer.disconnect();
      setIsNear(false);
    };
  }, [ref, mayBe]);
  return isNear && mayBe;
}

/** A phone's keyboard has no Shift-Return, and covers half of the screen. */
export const isTouch = () => matchMedia('(pointer: coarse)').matches;

/** Choices come but never go, so a machine that falls silent for a moment does not change what has been chosen. */
export function useChoices<T>(current: T[], keyOf: (choice: T) => string) {
  const seen = useRef(new Map<string, T>()).current;
  for (const choice of current) seen.set(keyOf(choice), choice);
  return [...seen.values()];
}
