"""What stands on a PDF's page besides its text: lines that may strike words out, and filled-in fields."""

import ctypes
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as pdfium

from research_engine.readers.looks import box
from research_engine.readers.pdf_runs import Run, Stroke
from research_engine.readers.text import one_line

THICKEST = 3  # points
FIELD_SIZE = 10


def strokes(page: Any) -> list[Stroke]:
    found: list[Stroke] = []
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for number in range(pdfium.FPDFPage_CountObjects(page.raw)):
        drawn = pdfium.FPDFPage_GetObject(page.raw, number)
        if pdfium.FPDFPageObj_GetType(drawn) == pdfium.FPDF_PAGEOBJ_PATH:
            pdfium.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
            if top.value - bottom.value <= THICKEST < right.value - left.value:
                found.append((left.value, right.value, (top.value + bottom.value) / 2))
    quad = pdfium.FS_QUADPOINTSF()
    for annotation in _annotations(page, pdfium.FPDF_ANNOT_STRIKEOUT):
        for line in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
            pdfium.FPDFAnnot_GetAttachmentPoints(annotation, line, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            found.append((min(xs), max(xs), sum(ys) / 4))
    return found


def filled_in(pdf: Any, page: Any) -> list[Run]:
    """A form's values, and text that was typed onto the page, each where it stands."""
    runs, field = [], pdfium.FS_RECTF()
    for annotation in _annotations(page, pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT):
        hidden = pdfium.FPDFAnnot_GetFlags(annotation) & pdfium.FPDF_ANNOT_FLAG_HIDDEN
        if not hidden and (text := _value(annotation, pdf.formenv)):
            pdfium.FPDFAnnot_GetRect(annotation, field)
            baseline = max((field.top + field.bottom) / 2 - 0.35 * FIELD_SIZE, field.top - 2 * FIELD_SIZE)
            right = min(field.right, field.left + len(text) * FIELD_SIZE / 2)
            runs.append(Run(text, field.left, right, -baseline, FIELD_SIZE))
    return runs


def _annotations(page: Any, *kinds: int) -> Iterator[Any]:
    for number in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, number)
        if pdfium.FPDFAnnot_GetSubtype(annotation) in kinds:
            yield annotation
        pdfium.FPDFPage_CloseAnnot(annotation)


def _value(annotation: Any, form: Any) -> str:
    if pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if not form:
        return _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"V")
    if pdfium.FPDFAnnot_GetFormFieldType(form, annotation) in (
        pdfium.FPDF_FORMFIELD_CHECKBOX,
        pdfium.FPDF_FORMFIELD_RADIOBUTTON,
    ):
        return box(bool(pdfium.FPDFAnnot_IsChecked(form, annotation)))
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(getter: Any, *arguments: Any) -> str:
    buffer = (ctypes.c_ushort * (getter(*arguments, None, 0) // 2 + 1))()
    getter(*arguments, buffer, ctypes.sizeof(buffer))
    return one_line(bytes(buffer).decode("utf-16-le", "ignore"))
