/* Converts one profile: cc convert.c -lconvert -o convert && ./convert perf.data out.pprof */
#include <libconvert/libconvert.h>
#include <stdio.h>

int main(int count, char **words)
{
    if (count != 3) {
        fputs("usage: convert INPUT OUTPUT\n", stderr);
        return 2;
    }
    pconv_job *job = NULL;
    pconv_report *report = NULL;
    pconv_error *error = pconv_job_new(NULL, &job);
    error = error ? error : pconv_job_add_input(job, words[1]);
    error = error ? error : pconv_job_add_output(job, words[2], NULL);
    error = error ? error : pconv_job_run(job, &report);
    int status = error ? 1 : 0;
    if (error)
        fprintf(stderr, "convert: %s\n", pconv_error_get_message(error));
    else
        fputs(pconv_report_text(report, PCONV_DETAIL_BRIEF), stderr);
    pconv_error_free(error);
    pconv_report_free(report);
    pconv_job_free(job);
    return status;
}
