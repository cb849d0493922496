// Links the cameras of a Plotly figure's scenes, and marks the matches of the vertex under the pointer.
// Streamlit's own selection events ignore meshes.

const ATTACH_MILLISECONDS = 200
const FOLLOW_FRAMES = 30
const LIFT = 0.04 // towards the camera, so that the surface does not hide a mark

// A camera glides on after its last event, so the others copy it frame by frame for a while.
function linkCameras(plot, change) {
  const moved = Object.keys(change).filter((key) => /^scene\d*\.camera$/.test(key))
  cancelAnimationFrame(plot.following)
  if (moved.length !== 1) return
  const leader = moved[0].split(".")[0]
  let frames = FOLLOW_FRAMES
  let last
  const follow = () => {
    const camera = plot._fullLayout?.[leader]?._scene?.getCamera()
    if (!camera || !frames--) return
    plot.following = requestAnimationFrame(follow)
    if (last === (last = JSON.stringify(camera))) return
    const view = ["eye", "center", "up"].map((part) => [..."xyz"].map((axis) => camera[part][axis]))
    for (const name of plot._fullLayout._subplots.gl3d) {
      plot.layout[name].camera = camera
      if (name !== leader) plot._fullLayout[name]._scene.camera.lookAt(...view)
    }
  }
  follow()
}

function mark(plot, runs, vertex) {
  const wanted = [[vertex, ...runs.map((run) => run.predicted[vertex])], ...runs.map(() => [vertex])]
  const { eye } = plot._fullLayout.scene._scene.getCamera()
  const lift = (axis) => (LIFT * eye[axis]) / Math.hypot(eye.x, eye.y, eye.z)
  const along = (axis) => wanted.map((some, body) => some.map((each) => plot._fullData[body][axis][each] + lift(axis)))
  Plotly.restyle(plot, { x: along("x"), y: along("y"), z: along("z") }, wanted.map((_, body) => wanted.length + body))
}

function describe(runs, vertex) {
  const verdicts = runs.map(({ title, predicted, errors }) => {
    const distance = predicted[vertex] === vertex ? "exactly right" : `${errors[vertex].toFixed(4)} away`
    return `${title} predicts ${predicted[vertex]}, ${distance}.`
  })
  return [`Vertex ${vertex}: its true match is ${vertex} on the template.`, ...verdicts].join(" ")
}

export default function ({ parentElement, data: { chart, runs } }) {
  const words = parentElement.querySelector(".picked")
  let plot, picked
  words.hidden = !runs.length
  words.textContent = "Point at a vertex to see its predicted match, and its true match in black."
  const listeners = {
    plotly_relayouting: (change) => linkCameras(plot, change),
    plotly_relayout: (change) => linkCameras(plot, change),
    plotly_hover: ({ points: [{ pointNumber, curveNumber }] }) => {
      if (!runs.length || plot.matches(":active") || curveNumber > runs.length || pointNumber === picked) return
      words.textContent = describe(runs, (picked = pointNumber))
      setTimeout(() => picked === pointNumber && mark(plot, runs, picked), 50)
    },
  }
  const detach = () => Object.entries(listeners).forEach((pair) => plot?.removeListener?.(...pair))

  // Streamlit replaces the chart whenever its data change.
  const attach = () => {
    const current = document.querySelector(`.st-key-${chart} .js-plotly-plot`)
    if (!current?.on || current._ev.listeners("plotly_hover").includes(listeners.plotly_hover)) return
    ;[plot, picked] = [current, undefined]
    for (const pair of Object.entries(listeners)) plot.on(...pair)
  }
  words.stop?.()
  const timer = setInterval(attach, ATTACH_MILLISECONDS)
  return (words.stop = () => (clearInterval(timer), detach()))
}
