/** The same on every player's page. @param {string} name */
export function colourOf(name) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0) * 47) % 360, 0);
  return `hsl(${hue} 85% 70%)`;
}
