"""Give a run a name and notes."""

import streamlit as st

from engine.api.catalogue import Run
from engine.api.runs import LONGEST, annotate_run
from pages.widgets.common.confirmation import confirmation


def name_menu(run: Run) -> None:
    """What is typed stays until it is saved, also when another tab saves first."""
    name_key, notes_key, force_key = (f"{part}-of-{run.run_id}" for part in ("name", "notes", "force"))
    opened: dict[str, str] = st.session_state.setdefault(f"opened-{run.run_id}", {})

    def fill() -> None:
        st.session_state.update({name_key: opened["name"], notes_key: opened["notes"]})

    if name_key not in st.session_state:
        opened.update(name=run.name, notes=run.notes)
        fill()

    def fields() -> list[str]:
        st.text_input("Its name", max_chars=LONGEST["name"], key=name_key)
        st.text_area("Notes", max_chars=LONGEST["notes"], key=notes_key)
        theirs = {part: text for part, text in (("name", run.name), ("notes", run.notes)) if text != opened[part]}
        with st.container():
            for part, text in theirs.items():
                st.caption(f"Saved elsewhere meanwhile, as its {part}:")
                st.text(text or "(nothing)")
            if theirs:
                st.checkbox("Replace that with mine", key=force_key)
        return [name_key, notes_key, *([force_key] if theirs else [])]

    def save(name: str, notes: str, replacing: bool = False) -> str:
        if replacing:  # only what was edited here, and only the text that was shown
            name, notes = (
                (run.name if name == opened["name"] else name),
                (run.notes if notes == opened["notes"] else notes),
            )
        seen = (run.name, run.notes) if replacing else (opened["name"], opened["notes"])
        saved = annotate_run(run.run_id, name, notes, seen=seen)
        opened.update(name=saved.name, notes=saved.notes)
        return f"Saved the name and notes of run {run.run_id}."

    key, icon = f"name-{run.run_id}", ":material/edit:"
    confirmation("Name", key, f"Run {run.run_id}", "Save", save, fields, fill, icon=icon, type="tertiary")
