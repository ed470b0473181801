// The trial's own words, in the visitor's language. Tasks, methods and the parser speak English.

import { html, set } from "../dom.js";
import { language } from "../words.js";

/** For HTML that the server made from Markdown, with any markup in the source escaped. */
export function markdown(markup, lang = "en") {
  const node = Object.assign(html("div.markdown", { lang }), { innerHTML: markup });
  for (const block of node.querySelectorAll("pre")) set(block, { tabindex: 0 }); // It scrolls.
  return node;
}

const en = {
  explain: "Explain",
  method: "Method",
  noMethod: "This trial has no explanation method. Work from the task alone.",
  readme: "How to use and read {id}",
  moreParameters: "More parameters",
  parameters: {},
  run: "Run {id}",
  running: "Running…",
  left: "Calls left: {left}",
  call: "Call {n}",
  figure: "Figure {n}. The text above gives what it shows.",
  enlarge: "Show at full size",
  repairs: "Repairs",
  names: "Suggestions",
  keys: "One repair a line. Click a suggestion, or type its first letters and press Enter.",
  saving: "Saving…",
  saved: "Saved. Valid lines: {good}.",
  savedWrong: "Saved. Valid lines: {good}. To correct: {wrong}.",
  submit: "Submit",
  sure: "Repairs in your list: {count}. Submitting is final, and ends this trial.",
  goBack: "Keep working",
  submitFinally: "Submit for good",
  goOn: "Go on",
  judging: "Judging…",
  score: "repair score, out of 1",
  performance:
    "Performance was {broken}. With your repairs it is {post}, and with every fault repaired {clean}.",
  yourRepairs: "What each repair earned",
  earnedMeans:
    "How far the score falls without that line alone. Repairs interact, so these need not add up.",
  noRepairs: "You submitted no repairs.",
  repair: "Repair",
  earned: "Earned",
  faults: "The faults that were there",
  creditMeans:
    "Under each is its reference repair. Credit is the share of its cost that you won back.",
  fault: "Fault",
  credit: "Credit",
  kinds: {},
  errors: {
    unknown: "The server no longer has this trial.",
    malformed: "Nothing was submitted. Correct the list first.",
    too_long: "That is too long to send. Shorten it.",
    request: "The server could not read that request.",
    failed: "Something failed on the server, whose terminal gives the reason. No call was lost.",
  },
};

const pt = {
  explain: "Explicar",
  method: "Método",
  noMethod: "Esta tentativa não tem método de explicação. Use apenas o enunciado.",
  readme: "Como usar e ler {id} (em inglês)",
  moreParameters: "Mais parâmetros",
  parameters: {
    where: "Só os passos em que esta condição vale.",
    features: "As variáveis a mostrar, separadas por vírgulas.",
    action: "As ações a examinar; por padrão, todas.",
    episodes: "Quantos episódios examinar.",
    episode: "Só este episódio, contado a partir de 0.",
    step: "Só este passo, a partir de 0; −1 é o último.",
    explore: "Fração de ações aleatórias nos episódios.",
  },
  run: "Executar {id}",
  running: "Executando…",
  left: "Chamadas restantes: {left}",
  call: "Chamada {n}",
  figure: "Figura {n}. O texto acima traz o que ela mostra.",
  enlarge: "Mostrar em tamanho real",
  repairs: "Reparos",
  names: "Sugestões",
  keys: "Um reparo por linha, com ponto decimal. Clique em uma sugestão, ou digite o começo dela e tecle Enter.",
  saving: "Salvando…",
  saved: "Salvo. Linhas válidas: {good}.",
  savedWrong: "Salvo. Linhas válidas: {good}. A corrigir: {wrong}.",
  submit: "Enviar",
  sure: "Reparos na sua lista: {count}. O envio é definitivo e encerra esta tentativa.",
  goBack: "Continuar editando",
  submitFinally: "Enviar de vez",
  goOn: "Continuar",
  judging: "Avaliando…",
  score: "nota do reparo, de 0 a 1",
  performance:
    "O desempenho era {broken}. Com os seus reparos é {post}, e com todos os defeitos reparados, {clean}.",
  yourRepairs: "Quanto rendeu cada reparo",
  earnedMeans:
    "Quanto a nota cai se só essa linha sair. Os reparos interagem, então a soma pode diferir da nota.",
  noRepairs: "Você não enviou nenhum reparo.",
  repair: "Reparo",
  earned: "Rendeu",
  faults: "Os defeitos que havia",
  creditMeans:
    "Abaixo de cada um está o reparo de referência. O crédito é a parte do prejuízo que você recuperou.",
  fault: "Defeito",
  credit: "Crédito",
  // A fault's own description is in English, so its kind speaks for it. The repair has the names.
  kinds: {
    spurious: ["espúrio", "A ação segue uma variável que deveria ignorar."],
    neglect: ["descuido", "A ação responde pouco a uma variável de que precisa."],
    bias: ["viés", "A ação erra sempre para o mesmo lado."],
    region: ["região", "A ação dá errado em uma parte dos estados."],
  },
  errors: {
    unknown: "O servidor não tem mais esta tentativa.",
    malformed: "Nada foi enviado. Corrija a lista primeiro.",
    too_long: "Isso é longo demais para enviar. Encurte o texto.",
    request: "O servidor não conseguiu ler esse pedido.",
    failed: "Algo falhou no servidor, e o terminal dele diz o motivo. Nenhuma chamada foi perdida.",
  },
};

export const texts = { en, pt }[language];
