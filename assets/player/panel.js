// One run's canvas. Its data comes from engine/figures/player.py.

const FULL_SCALE = 32767
const MARGIN = 26
const HOVER_REACH = 14

function unpack(text, Type) {
  return new Type(Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer)
}

// A box is [centre x, centre y, half width, half height].
function enclosing(boxes) {
  const [x, y] = [0, 1].map((axis) => [
    Math.min(...boxes.map((box) => box[axis] - box[axis + 2])),
    Math.max(...boxes.map((box) => box[axis] + box[axis + 2])),
  ])
  return [(x[0] + x[1]) / 2, (y[0] + y[1]) / 2, (x[1] - x[0]) / 2, (y[1] - y[0]) / 2]
}

function factorText(factor) {
  return factor < 1e4 ? Number(factor.toPrecision(2)).toString() : factor.toExponential(0)
}

class Panel {
  constructor(figure, run) {
    this.run = run
    this.positions = unpack(run.positions, Int16Array)
    this.edges = unpack(run.edges, Uint32Array)
    this.depth = run.boxes.length - 1
    this.whole = enclosing(run.boxes)
    this.count = run.labels.length
    this.screen = new Float32Array(2 * this.count)
    this.cns = new Set(run.cns)
    this.classes = new Map(run.classes.map((entry) => [entry.label, { ...entry, points: [] }]))
    run.labels.forEach((label, point) => this.cns.has(point) || this.classes.get(label).points.push(point))
    ;[this.canvas, this.state, this.tip] = ["canvas", ".state", ".tip"].map((part) => figure.querySelector(part))
    figure.querySelector("figcaption").textContent = run.title
    this.canvas.setAttribute("aria-label", `Node features of ${run.title}`)
    this.fillLegend(figure.querySelector(".legend"))
    this.canvas.onpointermove = (event) => this.hover([event.offsetX, event.offsetY])
    this.canvas.onpointerleave = () => this.hover(null)
  }

  fillLegend(legend) {
    const add = (text) => legend.appendChild(Object.assign(document.createElement("li"), { textContent: text }))
    for (const { name, colour } of this.run.classes) add(name).style.setProperty("--colour", colour)
    if (this.cns.size) add("Collapsing node").className = "cn"
  }

  // `time` is a layer, or lies between two while playing. A shallower run waits at its last layer.
  draw(time, { zoom, edges }) {
    const { canvas } = this
    const [width, height, ratio] = [canvas.clientWidth, canvas.clientHeight, window.devicePixelRatio]
    const pixels = [Math.round(width * ratio), Math.round(height * ratio)]
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels
    const context = canvas.getContext("2d")
    context.setTransform(ratio, 0, 0, ratio, 0, 0)
    context.clearRect(0, 0, width, height)

    time = Math.min(time, this.depth)
    const fit = (box) => Math.min((width / 2 - MARGIN) / box[2], (height / 2 - MARGIN) / box[3], Number.MAX_VALUE)
    this.place(time, width, height, zoom, fit)
    if (edges) this.drawEdges(context)
    this.drawPoints(context)

    const layer = Math.round(time)
    this.state.textContent = `Layer ${layer} of ${this.depth} · ${this.describe(layer, zoom, fit)}`
    this.hover(this.pointer)
  }

  describe(layer, zoom, fit) {
    const box = this.run.boxes[layer]
    if (!box[2] && !box[3]) return "every node is at one point"
    const scale = zoom ? `zoomed in ${factorText(fit(box) / fit(this.whole))} times` : "fixed scale"
    return `${scale} · showing ${Math.round(100 * this.run.varianceShown[layer])}% of the variance`
  }

  place(time, width, height, zoom, fit) {
    const { screen, positions, count } = this
    const before = Math.floor(time)
    screen.fill(0)
    for (const [layer, share] of [[before, 1 - (time - before)], [before + 1, time - before]]) {
      if (!share) continue
      const box = this.run.boxes[layer]
      const view = zoom ? box : this.whole
      const scale = fit(view)
      for (const [axis, middle, sign] of [[0, width / 2, 1], [1, height / 2, -1]]) {
        const offset = middle + sign * scale * (box[axis] - view[axis])
        const stretch = (sign * scale * box[axis + 2]) / FULL_SCALE
        for (let index = axis; index < 2 * count; index += 2) {
          screen[index] += share * (offset + stretch * positions[2 * count * layer + index])
        }
      }
    }
  }

  drawEdges(context) {
    const { screen, edges } = this
    context.strokeStyle = `rgba(138, 143, 156, ${Math.min(0.5, 10 / Math.sqrt(edges.length))})`
    context.lineWidth = 1 / window.devicePixelRatio // a hairline, which browsers draw many times faster
    context.beginPath()
    for (let index = 0; index < edges.length; index += 2) {
      context.moveTo(screen[2 * edges[index]], screen[2 * edges[index] + 1])
      context.lineTo(screen[2 * edges[index + 1]], screen[2 * edges[index + 1] + 1])
    }
    context.stroke()
  }

  drawPoints(context) {
    const { screen } = this
    const radius = Math.min(6, Math.max(2, 110 / Math.sqrt(this.count)))
    context.globalAlpha = 0.85
    for (const { colour, points } of this.classes.values()) {
      context.fillStyle = colour
      for (const point of points) {
        context.beginPath()
        context.arc(screen[2 * point], screen[2 * point + 1], radius, 0, 2 * Math.PI)
        context.fill()
      }
    }
    context.globalAlpha = 1
    context.strokeStyle = getComputedStyle(this.canvas).color
    context.lineWidth = 1.5
    const reach = this.cns.size > 100 ? 6 : 10
    for (const point of this.cns) {
      const [x, y] = [screen[2 * point], screen[2 * point + 1]]
      context.fillStyle = this.classes.get(this.run.labels[point]).colour
      context.beginPath()
      for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) context.lineTo(x + reach * dx, y + reach * dy)
      context.closePath()
      context.fill()
      context.stroke()
    }
  }

  hover(pointer) {
    this.pointer = pointer
    const point = pointer ? this.nearest(...pointer) : -1
    this.tip.hidden = point < 0
    if (point < 0) return
    const { names, labels, predicted, roles, roleNames, classNames } = this.run
    const lines = [`${names[point]}: ${this.classes.get(labels[point]).name}`]
    if (point < roles.length) {
      lines.push(this.cns.has(point) ? "Picked as a CN" : `Split: ${roleNames[roles[point]]}`)
      lines.push(`Predicted: ${classNames[predicted[point]]}`)
    }
    this.tip.textContent = lines.join("\n")
    const [x, y] = [this.screen[2 * point], this.screen[2 * point + 1]]
    this.tip.style.left = `${x > this.canvas.clientWidth / 2 ? x - 12 - this.tip.offsetWidth : x + 12}px`
    this.tip.style.top = `${y + 8}px`
  }

  nearest(x, y) {
    let [best, least] = [-1, HOVER_REACH]
    for (let point = 0; point < this.count; point++) {
      const distance = Math.hypot(this.screen[2 * point] - x, this.screen[2 * point + 1] - y)
      if (distance <= least) [best, least] = [point, distance]
    }
    return best
  }
}
