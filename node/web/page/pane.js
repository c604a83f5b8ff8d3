// One Pane: its tabs, the terminal or document that is chosen, its question and the prompt box.

import { $, age, el, explain, linkTo, redraw, toast } from './dom.js';
import { call } from './link.js';
import { drawFacts, nameOf, stateOf } from './list.js';
import { answer, drawQuestion } from './question.js';
import { drawDiff, drawTab } from './documents.js';
import { showTerminal } from './terminal.js';
import './keyboard.js';

const box = $('#prompt textarea');
// A draft stays with its panel, and answers only the question that was open when it was begun.
const drafts = new Map();
let terminal;

export function drawPane(pane, panelId, readOnly) {
  $('#unchosen').hidden = Boolean(pane);
  $('#pane').hidden = !pane;
  const chosen = pane?.panels.find((p) => p.id === panelId);
  const tab = chosen?.type === 'terminal' ? null : chosen;
  const before = terminal?.id;
  terminal = !tab ? chosen : tab.placement === 'split'
    ? pane.panels.find((p) => p.id === before) ?? pane.panels.find((p) => p.id === pane.leadPanelId) : null;
  showTerminal(terminal, readOnly);
  if (terminal?.id !== before) {
    // The rest of a sentence that is being typed was not meant for this panel.
    box.blur();
    setText(drafts.get(terminal?.id)?.text ?? '');
  }
  const showsDiff = Boolean(pane) && panelId === 'diff';
  redraw($('#document'), showsDiff ? [pane.id, pane.changes] : tab ?? null, () => (showsDiff ? drawDiff(pane) : tab && drawTab(tab, pane, readOnly)));
  if (!pane) return;

  redraw($('#heading'), pane, () => [
    el('div.title', {}, el('b', {}, nameOf(pane)), el(`span.state.${stateOf(pane)}`, {}, stateOf(pane), ' ', age(pane.since))),
    drawFacts(pane),
  ]);
  const tabs = pane.repo && !readOnly ? [...pane.panels, { id: 'diff', title: 'Changes' }] : pane.panels;
  redraw($('#tabs'), [pane.id, tabs, panelId], () => tabs.map(({ id, title, state }) =>
    el('a', { href: linkTo(pane.id, id), role: 'tab', ariaSelected: String(id === panelId) }, state && el(`i.dot.${state}`), title)));
  $('#console').hidden = !terminal;
  $('#document').hidden = !tab && !showsDiff;
  redraw($('#asking'), [terminal?.id, terminal?.question], () => terminal?.question && drawQuestion(terminal, readOnly));
  $('#keybar').hidden = $('#prompt').hidden = !terminal || terminal.ended || readOnly || pane.stale;
  box.placeholder = terminal?.question ? 'Answer in your own words' : terminal?.agentType ? `Prompt ${terminal.agentType}` : 'Run a command';
}

function setText(text) {
  box.value = text;
  box.rows = Math.min(6, text.split('\n').length);
}

box.oninput = () => {
  const draft = drafts.get(terminal.id) ?? { question: terminal.question?.id };
  if (box.value) drafts.set(terminal.id, { ...draft, text: box.value });
  else drafts.delete(terminal.id);
  box.rows = Math.min(6, box.value.split('\n').length);
};

box.onkeydown = (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $('#prompt').requestSubmit();
};

async function submit(panel, text) {
  try {
    const result = await call('panels submit', { panel, text, source: 'user' });
    if (!result.ok) toast('failed', 'Not taken', result.blocked?.message ?? 'It was typed, but is not known to have been submitted.');
    return result.ok;
  } catch (error) {
    toast('failed', error.code === 'outcome-unknown' ? 'It may have been sent' : 'Not sent', explain(error));
    return false;
  }
}

$('#prompt').onsubmit = async (event) => {
  event.preventDefault();
  const { id } = terminal, draft = drafts.get(id);
  if (!draft || box.readOnly) return;
  box.readOnly = true;
  const sent = await (draft.question ? answer(id, draft.question, { text: draft.text, allowUnlisted: true }) : submit(id, draft.text));
  box.readOnly = false;
  if (sent) drafts.delete(id);
  if (terminal?.id !== id) return;
  // After a failure the person has been told, and has what is asked now in front of them.
  draft.question = terminal.question?.id;
  if (sent) setText('');
};
