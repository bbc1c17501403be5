#ifndef LIBCONVERT_EXPORT_H
#define LIBCONVERT_EXPORT_H

/* Marks a function as part of the library's stable interface. */
#ifdef __cplusplus
#define PCONV_API extern "C" __attribute__((visibility("default")))
#else
#define PCONV_API __attribute__((visibility("default")))
#endif

#endif
