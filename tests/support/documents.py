"""The smallest PDF and office files that say something."""

import io
import zipfile
import zlib

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
OPEN_XML = "http://schemas.openxmlformats.org"
OPEN_DOCUMENT = "urn:oasis:names:tc:opendocument:xmlns"


def pdf(*pages, title="", link="", picture=False, locked=False, padding=0):
    """Each page is a text, with a line for each line."""

    def add(source):
        objects.append(source if isinstance(source, bytes) else source.encode("latin-1"))
        return f"{len(objects)} 0 R"

    def stream(entries, data):
        packed = zlib.compress(data, 1)
        head = f"<<{entries}/Filter/FlateDecode/Length {len(packed)}>>stream\n"
        return add(head.encode() + packed + b"\nendstream")

    objects, kids = [b"<</Type/Catalog/Pages 2 0 R>>", b""], []
    font = add("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    image = stream("/Subtype/Image/Width 2/Height 2/ColorSpace/DeviceGray/BitsPerComponent 8", bytes(4))
    resources = f"/Resources<</Font<</F {font}>>/XObject<</I {image}>>>>"
    annotation = f"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({link})>>>>]" if link else ""
    for text in pages:
        shown = "".join(f"({line})'" for line in text.splitlines())
        drawing = f"{'/I Do ' * picture}BT /F 6 Tf 14 TL 20 780 Td {shown} ET{' ' * padding}"
        contents = stream("", drawing.encode("latin-1"))
        kids.append(
            add(
                f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 800]/Contents {contents}{resources}{annotation}>>"
            )
        )
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>".encode()
    trailer = f"/Root 1 0 R/Info {add(f'<</Title({title})>>')}"
    if locked:
        key = "ab" * 32
        trailer += f"/ID[<01><01>]/Encrypt {add(f'<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>')}"
    body, table = b"%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, source in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%s\nendobj\n" % (number, source)
    return (
        body
        + f"{table}trailer<</Size {len(objects) + 1}{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
    )


def package(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, text in files.items():
            zipped.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED * (name != "mimetype"))
    return archive.getvalue()


def _relationships(*relations):
    listed = "".join(
        f'<Relationship Id="r{number}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"'
        + ' TargetMode="External"' * (kind == "hyperlink")
        + "/>"
        for number, (kind, target) in enumerate(relations)
    )
    return f'<Relationships xmlns="{OPEN_XML}/package/2006/relationships">{listed}</Relationships>'


def _open_xml(main, main_type, files):
    kind = f"application/vnd.openxmlformats-officedocument.{main_type}.main+xml"
    types = f'<Types xmlns="{OPEN_XML}/package/2006/content-types"><Override PartName="/{main}" ContentType="{kind}"/></Types>'
    return package(
        {"[Content_Types].xml": types, "_rels/.rels": _relationships(("officeDocument", main))} | files
    )


def docx(text, *, title="", link="/"):
    body = f"""<w:p><w:r><w:t>{text}</w:t></w:r></w:p>
        <w:p><w:hyperlink r:id="r0"><w:r><w:t>More</w:t></w:r></w:hyperlink></w:p>"""
    names = f'xmlns:w="{OPEN_XML}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}"'
    files = {
        "word/document.xml": f"<w:document {names}><w:body>{body}</w:body></w:document>",
        "word/_rels/document.xml.rels": _relationships(("hyperlink", link)),
        "docProps/core.xml": f'<p xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{title}</dc:title></p>',
    }
    return _open_xml("word/document.xml", "wordprocessingml.document", files)


def xlsx(*rows):
    def cells(number, row):
        spelled = zip("ABCDEF", row, strict=False)
        return "".join(
            f'<c r="{at}{number}" t="inlineStr"><is><t>{text}</t></is></c>' for at, text in spelled if text
        )

    data = "".join(f'<row r="{number}">{cells(number, row)}</row>' for number, row in enumerate(rows, 1))
    names = f'xmlns="{OPEN_XML}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}"'
    files = {
        "xl/workbook.xml": f'<workbook {names}><sheets><sheet name="Fares" sheetId="1" r:id="r0"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relationships(("worksheet", "sheet.xml")),
        "xl/sheet.xml": f"<worksheet {names}><sheetData>{data}</sheetData></worksheet>",
    }
    return _open_xml("xl/workbook.xml", "spreadsheetml.sheet", files)


def pptx(text):
    names = f'xmlns:p="{OPEN_XML}/presentationml/2006/main" xmlns:a="{OPEN_XML}/drawingml/2006/main" xmlns:r="{RELATIONSHIPS}"'
    shape = f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    files = {
        "ppt/presentation.xml": f'<p:presentation {names}><p:sldIdLst><p:sldId id="256" r:id="r0"/></p:sldIdLst></p:presentation>',
        "ppt/_rels/presentation.xml.rels": _relationships(("slide", "slide.xml")),
        "ppt/slide.xml": f"<p:sld {names}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>",
    }
    return _open_xml("ppt/presentation.xml", "presentationml.presentation", files)


def open_document(kind, content):
    names = " ".join(f'xmlns:{name}="{OPEN_DOCUMENT}:{name}:1.0"' for name in ("office", "text", "table"))
    body = f"<office:body><office:{kind}>{content}</office:{kind}></office:body>"
    return package(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
        }
    )
