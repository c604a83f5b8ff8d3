// An agent's question, with a button for each choice.

import { el, explain, toast } from './dom.js';
import { call } from './link.js';

// A button that has just appeared or moved may be under a finger that meant another one.
const SETTLE = 500;

export function settle(root) {
  for (const choices of root.querySelectorAll('.choices')) {
    choices.inert = true;
    setTimeout(() => { choices.inert = false; }, SETTLE);
  }
}

// answer reports whether the question has gone. The daemon writes nothing if the agent has moved on from it.
export async function answer(panel, id, how) {
  try {
    const result = await call('agents answer', { panel, id, source: 'user', ...how });
    if (!result.ok) toast('failed', 'The answer was typed, but the question is still there');
    return result.ok;
  } catch (error) {
    toast('failed', error.code === 'outcome-unknown' ? 'It may have been answered' : 'Not answered', explain(error));
    return false;
  }
}

export function drawQuestion(panel, readOnly) {
  const { id, text, choices } = panel.question;
  const buttons = el('fieldset.choices', { disabled: Boolean(readOnly) }, (choices ?? []).map(({ number, label }) => el('button', {
    async onclick() {
      buttons.disabled = true;
      buttons.disabled = await answer(panel.id, id, { choice: number });
    },
  }, el('kbd', {}, String(number)), el('span', {}, label))));
  const node = el('div.question', {}, el('p', {}, text), buttons);
  settle(node);
  return node;
}
