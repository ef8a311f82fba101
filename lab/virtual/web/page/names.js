// What an element is, what it is called and what it holds, from its HTML and ARIA.

const KIND_OF_ROLE = new Map(
  Object.entries({
    Button: 'button tab menuitem option treeitem combobox',
    Link: 'link',
    Switch: 'checkbox switch radio menuitemcheckbox menuitemradio',
    Cell: 'row listitem',
    Image: 'img image',
    Slider: 'slider',
    ProgressIndicator: 'progressbar meter',
  }).flatMap(([kind, roles]) => roles.split(' ').map(role => [role, kind])),
);
const KIND_OF_TAG = new Map(
  Object.entries({
    Button: 'button summary option',
    Cell: 'tr li',
    Image: 'img canvas video',
    Frame: 'iframe frame embed',
    TextView: 'textarea',
    ProgressIndicator: 'progress meter',
  }).flatMap(([kind, tags]) => tags.split(' ').map(tag => [tag, kind])),
);
const KIND_OF_INPUT = {
  ...Object.fromEntries(
    ['button', 'submit', 'reset', 'image', 'file', 'color'].map(type => [type, 'Button']),
  ),
  checkbox: 'Switch',
  radio: 'Switch',
  range: 'Slider',
  password: 'SecureTextField',
  search: 'SearchField',
};
const TEXT_INPUTS = new Set(['TextField', 'SecureTextField', 'SearchField', 'TextView']);
const UNSPOKEN = new Set(['script', 'style', 'noscript', 'template', 'head', 'title', 'datalist']);
// Frameworks number or scramble the ids that they make up, so those differ from run to run.
const MADE_UP_ID = /[:«]|^_|\d{2}|^(mui|radix|react|headlessui|ember|mat|cdk|el|rc|v)[-_\d]/;
const ICON_CLASS = /^(?:icon|fa|bi|mdi|lucide|glyphicon)-(?!(?:solid|regular|light|brands|fw|lg|sm|only)$)([a-z-]+)$/;

const tidy = text => (text ?? '').replace(/\s+/g, ' ').trim();
const shadowOf = element => shadows.get(element) ?? element.shadowRoot;
const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
const isEditable = element => element?.isContentEditable === true;
const isDropDown = element => element instanceof HTMLSelectElement && !element.multiple && element.size < 2;

const childNodesOf = getterOf(Node.prototype, 'childNodes'); // Stencil's components hide their own children.

// Returns an element's children as they are drawn: through shadow roots and slots.
function childrenOf(element) {
  const shadow = shadowOf(element);
  if (shadow) watch(shadow);
  if (element instanceof HTMLSlotElement && element.assignedNodes().length) return element.assignedNodes();
  if (element instanceof HTMLDetailsElement && !element.open) {
    return element.querySelectorAll(':scope > summary');
  }
  return childNodesOf.call(shadow ?? element);
}

function kindOf(element, style) {
  if (element instanceof HTMLInputElement) {
    const kind = KIND_OF_INPUT[element.type] ?? 'TextField';
    return kind === 'TextField' && style.webkitTextSecurity !== 'none' ? 'SecureTextField' : kind;
  }
  if (isDropDown(element)) return 'PickerWheel';
  if (element.localName === 'object' && element.contentWindow) return 'Frame';
  if (isEditable(element) && !isEditable(element.parentElement)) return 'TextView';
  if (element.localName === 'label' && element.control && isStyledAway(element.control)) return 'Switch';
  const isLink = element.localName === 'a' && element.hasAttribute('href');
  const own = isLink ? 'Link' : KIND_OF_TAG.get(element.localName);
  return own === 'TextView' || own === 'Frame' ? own : (KIND_OF_ROLE.get(element.role) ?? own);
}

// A checkbox that is hidden so that its label can be drawn as one.
function isStyledAway(control) {
  if (!['checkbox', 'radio'].includes(control.type) || !control.labels?.length) return false;
  const box = control.getBoundingClientRect();
  const hidden = !control.checkVisibility({visibilityProperty: true});
  return hidden || Math.min(box.width, box.height) < 4 || box.right + scrollX() <= 0 || isCutAway(control);
}

function isCutAway(element) {
  const style = getComputedStyle(element);
  return /^rect\(([01])px, \1px, \1px, \1px\)$/.test(style.clip) || style.clipPath === 'inset(50%)';
}

const asDrawn = (text, style) => (style.webkitTextSecurity === 'none' ? text : '•'.repeat(text.length));

function spokenContent(element) {
  const style = getComputedStyle(element);
  return [...childrenOf(element)].map(child => spokenPart(child, style)).join('');
}

function spokenPart(node, parentStyle) {
  if (node.nodeType === Node.TEXT_NODE) return asDrawn(node.data, parentStyle);
  if (!(node instanceof Element) || UNSPOKEN.has(node.localName) || node.ariaHidden === 'true') return '';
  const style = getComputedStyle(node);
  if (style.display === 'none' || style.visibility !== 'visible' || is(node, 'input, select, textarea')) {
    return '';
  }
  const given = node.ariaLabel || node.getAttribute('alt') || svgTitle(node);
  const inline = !given && ['inline', 'contents'].includes(style.display) && node.localName !== 'br';
  return inline ? spokenContent(node) : ` ${given || spokenContent(node)} `;
}

const svgTitle = element =>
  element.localName === 'svg' && element.querySelector(':scope > title')?.textContent;

function nameOf(element, kind) {
  const spoken = labels => tidy(Array.from(labels ?? []).map(spokenContent).join(' '));
  const fromContent = ['Button', 'Link', 'Switch'].includes(kind);
  return (
    spoken(element.ariaLabelledByElements) ||
    tidy(element.ariaLabel) ||
    tidy(element.getAttribute('alt')) ||
    (element.localName !== 'button' && spoken(element.labels)) ||
    tidy(faceOf(element)) ||
    (fromContent && tidy(spokenContent(element))) ||
    tidy(element.getAttribute('title') || svgTitle(element) || '')
  );
}

// Returns each name of a field or switch that has several, such as two <label>s or one beside `aria-label`.
function otherNamesOf(element, kind, name) {
  // A row's checkbox is often labelled by the row's name, and a tap on that name is not meant for it.
  const parts = kind === 'Switch' ? [] : element.ariaLabelledByElements;
  const labels = [...(parts ?? []), ...(element.labels ?? [])];
  const names = new Set([element.ariaLabel, ...labels.map(spokenContent)].map(tidy));
  return [...names].filter(other => other && other !== name);
}

function faceOf(element) {
  const usual = {submit: 'Submit', reset: 'Reset', button: ''}[element.type];
  if (!(element instanceof HTMLInputElement) || usual === undefined) return '';
  return element.value || usual;
}

const testIdOf = element => element.getAttribute('data-testid') ?? element.getAttribute('data-test') ?? '';

function identifierOf(element) {
  const id = element.getAttribute('id') ?? '';
  const name = is(element, 'input, select, textarea') && element.getAttribute('name');
  return testIdOf(element) || (MADE_UP_ID.test(id) ? '' : id) || name || '';
}

// Returns an id for a control with no words: its component's id, or else its icon's name, as iOS does.
function iconIdOf(control) {
  const host = control.getRootNode().host;
  const parts = [control, ...(host ?? control).querySelectorAll('*')];
  return (host && identifierOf(host)) || parts.slice(0, 8).map(iconNameOf).find(Boolean) || '';
}

function iconNameOf(element) {
  if (element.localName.endsWith('-icon')) return element.getAttribute('name');
  const source = is(element, 'img, use') && (element.getAttribute('src') ?? element.getAttribute('href'));
  const file = source && /(?:^|[/#])([a-z_-]+)(?:\.\w+)?$/i.exec(source.split('?')[0].slice(0, 200))?.[1];
  const classes = [...element.classList].map(name => ICON_CLASS.exec(name)?.[1]);
  return element.getAttribute('data-icon') || file || classes.find(Boolean);
}

function valueOf(element, kind) {
  if (kind === 'SecureTextField') return '•'.repeat(element.value.length);
  if (TEXT_INPUTS.has(kind)) {
    return is(element, 'input, textarea') ? element.value : element.innerText.replace(/\n$/, '');
  }
  if (kind === 'PickerWheel') return tidy(element.selectedOptions[0]?.label);
  if (kind === 'Switch') {
    if (element.indeterminate || element.ariaChecked === 'mixed') return '2';
    return (element.checked ?? element.ariaChecked === 'true') ? '1' : '0';
  }
  if (kind !== 'Slider' && kind !== 'ProgressIndicator') return '';
  const [low, high] = rangeOf(element);
  const now = element.ariaValueNow ?? (element.position === -1 ? null : element.value) ?? null;
  return now === null ? '' : `${Math.round((100 * (now - low)) / (high - low || 1))}%`;
}

function rangeOf(element) {
  return [
    Number(element.min || element.ariaValueMin || 0),
    Number(element.max || element.ariaValueMax || 100),
  ];
}

function isSelected(element) {
  const states = [element.ariaSelected, element.ariaPressed, element.ariaCurrent];
  return element.selected === true || states.some(state => state && state !== 'false');
}

// Says whether a script seems to have made the element tappable without saying so in ARIA.
function looksTappable(element, style, parentStyle) {
  if (is(element, 'html, body, label, h1, h2, h3, form')) return false;
  const startsPointer = style.cursor === 'pointer' && parentStyle?.cursor !== 'pointer';
  const isScriptedLink = element.localName === 'a' && element.classList.length > 0;
  return startsPointer || isScriptedLink || Boolean(element.onclick) || listening.has(element);
}
