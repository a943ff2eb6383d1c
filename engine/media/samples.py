"""A sound file of each kind, for telling a broken library from a damaged file.

Each shows a grey square of 32 pixels. They are stored, as a broken library cannot write one.
"""

import base64
import zlib

_PACKED = {
    "bigtiff": (
        "eNrz9WXQZuBggAEBKM3LyMDAAmUDmQwKYAYjFjEmBmaoGDPQHBBkYGSGizEysEIZbEhiTFCGINw+RihlwCiKpA7K"
        "YhTDYq84ul6GaEYpmG1gMTBmlMYiJoNkB8xmDUwxbKBBQSHAQkWMl73FKTFgR4qZLH+HS1KgxZIwXfEet+TAHU/K"
        "bOUneKQEWapM81Wf4pUatDNlW6z+DJ+0YMsl13LN5/ilB+988q3WfkFARoiVqliv+5KgzJBdqWbdjAwALawlCA=="
    ),
    "jxr": (
        "eNrz9NzDqMDAwKBy+G4+s98/742ttuVlvSd5GaCAg4FxDyODAJjFwMC0h4WBESrTAGWDdDcisZv2cEPVHHBqRmIf"
        "gKppA+KDUHYu1Kxw3wAP/xB/BkGGA4UM8gzyCQwHGBh4QNpAsiz5/0GqGRkaGHAB5UlYBNmw8lgA0aIeRg=="
    ),
    "exr": (
        "eNrtkTswA0EYgDeERLzilYhXMIwMg0hD51XQMRSU1t1Gduayd7N7k0SXUqlUKpVKpVKpVCqVSqXk/psRFEp/8d/M"
        "N9/OPu5u9qusrkXaGGNWiSslHNMYONL4bL0xt8OaK80nErL3a+bo1wyz3LKnhTHSVd/GwaLNfX4ile1W2blbK0iW"
        "ZF9PNsSWxnP45Z/7HKnEgbaFbhkFXzGWFkLB+V2h/MZ8pVBk8ZZ3tG45kbZfYkXH5T6LBqv1TU/WhLNtPGH5R9yX"
        "7o/louZlYQ6FPhaWq2ymm3sUd4JvZMKruODlMv9xsKpl83eMr6W6CGYdXrHYVXiNSdjHbjrA0zHwXfjv+QT4oRu8"
        "1Qt+6gMfhvf0MgA+GwK/DYO9FPgjDa5nwPFx8PUEeHQKfJsF52bA97PgjTnw4zx4fwH8nAOfLoJfl8ClZfD7CriW"
        "DzsUvpLUG3dWT7FN4v+IUAcUtFEHFLRTBxREqQMKOqgDCjqpAwpi1AEFceqAgi7qgIIEdUBBN3VAQQ91QEEvdUBB"
        "H3VAQT91QEGSOqBggDqgYJA6oGCIOqBgmDqgYIQ6oCBFHVCQpg4oGKUOKMhQBxSMUQcUjFMHFExQBxRMUgcUTFEH"
        "FGSpAwo+ASVeeI0="
    ),
    "ktx": (
        "eNpzdAzw4eWS4tJhYGDwcHV0YUADGyYzMHBIMjAoMEAwDDACsQkQ+0S5BRsA6aSyijwGFoiaE4x//v7/GNYwQ+D/"
        "/w8QuOpxw///bFC9QLUqACjHHDI="
    ),
    "psd": ("eNqzcAoIZmBkgAAQrQDGAnAxmAwTZfBgA2UQAB7tKdI="),
    "avif": (
        "eNpjYGBQSCupLEgsy0xjAAIQnZuZZpibmZjm62joBBR6nZtaksgAAYoZKTlFUDZDQWZyCQMa4CvILMkFsxiBWC4z"
        "Jz8ZxHEB8RkhoozCQFoBiDUyM/PS4GqlgJxUJigvsczA0Dk/Jx9sV1ZmQVEBkPbOLEjOB9IimcUFqVD7FKBYoCCz"
        "IhMkwMzBwQGkeBLLDJ0bGXhAQsLJ+TlFeck5FUCTeRnYGoBC4pkFuTA/AR3GwsjUzAJyUW5KYokQAxenhKD9tw6O"
        "DBMFI0GR4+1tqUwcCvMCgApcr84rAABFgDTG"
    ),
    "gif": (
        "eNpz93SzME9UYFBgaGRgaGhoYIABHRABEnfgMGVg5JDx2LDgYDOHsFbMiQ0LD7cLKHvN8di46Gi3hHHWnRMbFx/v"
        "V3DukvHctOTkZI3gVTEng1IcGKwB9jocXA=="
    ),
    "heic": (
        "eNpjYGCQSCupLMhIzUxmAILczDRDKDsvNyWxBCTGoACEDAziDow8jP//s3AwMDAzzF8BIhnkdjE5AKXUnBgZUcUX"
        "OHFE5k2azD2LCcQHE0YCQJVsLowHChuFgCxuDcY15g338u8/3d7AwMA4ITe1JJEBAhQzUnKKoGyGgszkEgY0wFeQ"
        "WZILZjECsUVmZl4amAe0h0EUyEllgsqlF2WmMCAJMoKUZJQlG4IEpTKLUtNgJqZk5qYDpcEKGK5nFhQVAOktmQXJ"
        "+UC6EKjFGexDsAeB/vvA8Ofvjx8MDPzMCkA9uIJGEShHZNgoAZUiAkcks7ggFeo0BSgWTs7PKcpLzqkAquRlYGPA"
        "oUw6syAXFpBMDIxMzCwMTMyNTECLGXQyc/LBsewCloIGH0gTB9jbIJ4GEMcBAA9GVYk="
    ),
    "jpeg": (
        "eNr7f+P/AwYBLzdPNwZGRgYGRiBk+H+bwZmBg42NnY2Vg52dnZOTg4tHhJeHm5tHUkiYX0RWSl5OVkpGRkFFT11B"
        "SUdZRkbDXFPHwNDExERe3dLWwshGz9jECGQIIycnJw83jwQvr4SRooyiEcng/wEGQQ4GBQYFZkYlBiZBRmZBxv9H"
        "GERAjkQFIFEBrKKMWEUFMUVvMfAwMwItYRZksIeJ3QQA0VYpUw=="
    ),
    "jpeg2000": (
        "eNpjYGDgyQpQUODlaudiYGAQSSupLMgqMFIAshmgtC6QzgDSYpkZKUVAWgGMmdnZQWoY+JPzc4oYwUwBIF4OVJz8"
        "3/9/IIM+WEwBimEAlc/MzsgIQf+DGHiAAowMrCwsDIz/YxiEHRw8PAKQ0f8UBlUGRuei1MSS1BSFpEoF/4LUPK8A"
        "V3eFstSi4sz8PAUjPVM9k/8TGLigVjH+n9yAAf7fBADJizMN"
    ),
    "jxl": ("eNr7z+XuoMLBwsjgwuAt0S3aEPvnPwPLJC4Gg0MMDABq4Qdz"),
    "mp4": (
        "eNqNUztPwzAQPrflMTAU0QGkIqUSSB14NaCKCcHWAQkxwAAMTWNHRMSkit1IMKCOZegPYUMgurJ0AjGxwcjCP2AD"
        "zk5L0/IQp5zv7PvufA8HALKOPKm6wucACVAS2eTVlQIAjDoBYyhznFoSgFxDegRFK13evvdf+G2z9V58fgNIFrjv"
        "hwj0eHhIoY+Sr7jkgYD6ekT6UYP7dfiTEvjty8A6Qv1AHuk7kz9Ey3/z/M+9RocBZhiVAmWWeULGPPI9X/LIqWsp"
        "D04Hazd1qjttvZk/pF7QtYQuZXHkLu79knVMPaYw5Iy7xw4qmZDroPE0Z2hky9KAObGkxmqBZ0Q6WROy4qH+JKSg"
        "McwdTjb8pRWqaANKKEu/IgZp8uMD1zITVOhh1+v1LXRLodwwxjVkoqHWITxZxIiXKrub84koODGg3WzAA0mlMjZu"
        "rzat0C6aC+bqQmFpeRh9SEJ1oSKDTvujaOpmIfVounkS/SqwK1ix3X/+xRm0nXZsU70z24/h55ArNSrVSPc401JR"
        "Lj4+HHlgVatevBXzbvRGZi+krwJO4z9jdZuIdTlYV8FUdX0CvC5zGA=="
    ),
    "pdf": (
        "eNrtlLsKwkAQRfv9imlS6uSFWkiKxFdQMahgESxWs8SIyUqygnZ+urOJCOInmMswyzBn7nbXiEaTjtV1mQUmyMN5"
        "OMTt4yow4IpfZIoRT0UFNi3XnieKhBBmf6M1gvMsqWJHc3sM5K1QYH0OnN8DaqUgqHbGpUgy7st7bNLo2FTapFBE"
        "VOB+fe5+vBaiSNUJLLPf87xKlYLnzNF+tYV+jjn4IeBOzzire7ABnAL6UQADCEfwbNWq1d8KxiGjZGniA94Zo0qe"
        "XURJGbOWkoKsCSBmGOPVhL0AMh1WqA=="
    ),
    "png": (
        "eNrrDPBz5+WS4mJgYOD19HAJAtIKIMzBBCT/SLxdDKQ0PV0cQyrmvD1ryMjAwHHYwOHnkmSmfSEOlz1fba7cy8wA"
        "BQ2HxfbZMh4w9ZL2BnE9Xf1c1jklNAEAbRMZhA=="
    ),
    "raw": (
        "eNrtjTEKgDAQBPeSIBYWGhBbwc7Syi/kV5Jen+W7PGOEfMDK3WFhOBYuhBk1gAYQC1EbtVK4yd5qbfa7VfZpAzpx"
        "yWEAX2z6wod3o+/2aO+p1uCIAof01PjzcUkH5vssKyGEEEL+xgWISq19"
    ),
    "tiff": (
        "eNrz9NRiSGJgYGhQUAiwUBHjZW9xSgzYkWImy9/hkhRosSRMV7zHLTlwx5MyW/kJHilBlirTfNWneKUG7UzZFqs/"
        "wyct2HLJtVzzOX7pwTuffKu1XxCQEWKlKtbrviQoM2RXqlk3IxcDAyMzAyPQDgUgZkRiMwHZzED6ARAzQ8VZgZgN"
        "ymYCYkFGFjCbA4hFoeIgPWJI5ohD1UQBsQxUHIQZwPpAEACtKyVs"
    ),
    "webp": (
        "eNoL8nRzM2BgYAh3dQoIC7BQUAGyPzAxzGXUUmBQYLDLNZvpsURZaaEGB0MDb2cmA4O32gUGhicODABb1g0C"
    ),
}


def sample(format: str) -> bytes:
    return zlib.decompress(base64.b64decode(_PACKED[format]))
