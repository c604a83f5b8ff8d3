// Turns keys, text and pastes into a viewer's input. Keys go by name, since the daemon knows the program's modes.

import { $, toast } from './dom.js';
import { toBase64 } from './link.js';
import { type } from './terminal.js';

const MAX_PASTE = 1 << 20;
const NAMES = {
  Enter: 'enter', Escape: 'escape', Tab: 'tab', Backspace: 'backspace', Delete: 'delete', Insert: 'insert', Home: 'home', End: 'end',
  ArrowUp: 'up', ArrowDown: 'down', ArrowLeft: 'left', ArrowRight: 'right', PageUp: 'page-up', PageDown: 'page-down',
};

const field = $('#keys'), ctrl = $('#ctrl');

function nameOf(event) {
  const { key, ctrlKey, altKey, shiftKey } = event;
  if (event.metaKey || event.isComposing || event.getModifierState('AltGraph')) return null;
  const named = key === 'Tab' && shiftKey ? 'shift-tab' : NAMES[key] ?? (/^F\d\d?$/.test(key) ? key.toLowerCase() : null);
  if (named) return altKey ? `alt-${named}` : named;
  if (altKey) return /^[a-z.]$/i.test(key) ? `alt-${key}` : null;
  // Ctrl-V, Ctrl-Shift-C and the like stay the browser's.
  if (!ctrlKey || shiftKey || key === 'v' || !/^[a-z @[\]\\^_]$/i.test(key)) return null;
  return `ctrl-${key === ' ' ? 'space' : key.toLowerCase()}`;
}

field.onkeydown = (event) => {
  const keys = nameOf(event);
  if (!keys) return;
  event.preventDefault();
  type({ keys });
};

function flush() {
  const text = field.value.replaceAll('\n', '\r');
  field.value = '';
  if (!text) return;
  type(ctrl.ariaPressed === 'true' && /^[a-z]$/i.test(text) ? { keys: `ctrl-${text.toLowerCase()}` } : { data: toBase64(text) });
  ctrl.ariaPressed = 'false';
}

field.oninput = (event) => { if (!event.isComposing) flush(); };
field.addEventListener('compositionend', flush);

// The keyboards of phones name no keys.
field.onbeforeinput = (event) => { if (event.inputType === 'deleteContentBackward' && !field.value) type({ keys: 'backspace' }); };

field.onpaste = (event) => {
  event.preventDefault();
  const text = event.clipboardData.getData('text/plain');
  if (new Blob([text]).size > MAX_PASTE) toast('failed', 'Nothing was pasted', 'A paste can be at most 1 MiB.');
  else type({ paste: toBase64(text) });
};

$('#terminal').onclick = () => { if (getSelection().isCollapsed) field.focus({ preventScroll: true }); };

// A tap on the bar must not put the phone's keyboard away.
$('#keybar').onmousedown = (event) => event.preventDefault();
$('#keybar').onclick = ({ target }) => {
  if (target.dataset.keys) type({ keys: target.dataset.keys });
  if (target !== ctrl) return;
  ctrl.ariaPressed = String(ctrl.ariaPressed !== 'true');
  field.focus({ preventScroll: true });
};
