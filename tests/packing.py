"""Archives made in memory."""

import io
import tarfile
import zipfile


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(files, link=None):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:xz") as archive:
        if link:
            member = tarfile.TarInfo("copy")
            member.type, member.linkname = tarfile.SYMTYPE, link
            archive.addfile(member)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()
